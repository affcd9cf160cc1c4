//! The three kinds of memory, as type parameters of [`Buffer`](crate::Buffer).

use crate::UsmKind;

mod private {
    pub trait Sealed: 'static {}
}

/// [`Device`], [`Shared`] or [`Host`].
pub trait Kind: private::Sealed {
    /// The kind as a value.
    const USM_KIND: UsmKind;
}

/// [`Shared`] or [`Host`]: memory that the host can use directly.
pub trait HostAccessible: Kind {}

/// Memory on the device, which the host reaches by copying. It is the fastest for kernels.
#[derive(Debug)]
pub enum Device {}

/// Memory that moves to whichever side uses it.
#[derive(Debug)]
pub enum Shared {}

/// Memory on the host that devices can reach. It suits data that a device reads or writes once.
#[derive(Debug)]
pub enum Host {}

impl private::Sealed for Device {}
impl private::Sealed for Shared {}
impl private::Sealed for Host {}

impl Kind for Device {
    const USM_KIND: UsmKind = UsmKind::Device;
}

impl Kind for Shared {
    const USM_KIND: UsmKind = UsmKind::Shared;
}

impl Kind for Host {
    const USM_KIND: UsmKind = UsmKind::Host;
}

impl HostAccessible for Shared {}
impl HostAccessible for Host {}
