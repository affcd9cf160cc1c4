//! The objects behind the handles of `extension`.

/// What a `DPCTLSyclWorkGroupMemoryRef` points to.
#[repr(C)]
pub(crate) struct RawWorkGroupMemoryTy {
    /// The bytes of local memory for each work-group.
    pub(crate) nbytes: usize,
}

/// What a `DPCTLSyclWorkGroupMemoryRef` points to.
pub(crate) type RawWorkGroupMemory = RawWorkGroupMemoryTy;

/// The bytes of an argument that is passed by value.
pub(crate) struct RawKernelArg(pub(crate) Box<[u8]>);
