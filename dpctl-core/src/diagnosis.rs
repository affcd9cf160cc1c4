//! Explains which devices there are, and why others are missing.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use crate::cl;
use crate::device::visibility::VARIABLE as VISIBILITY_VARIABLE;
use crate::device::{Device, DeviceType, MIN_OPENCL_VERSION, inventory};
use crate::driver::pocl_cache;
use crate::os::{self, OPENCL};

/// A report on this machine's OpenCL set-up. It prints as a few lines for people.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The OpenCL library in use, if one could be loaded.
    pub loader: Option<String>,
    /// The drivers that the loader is told about, and then those that were found without it.
    pub drivers: Vec<DriverEntry>,
    /// The devices that can be used.
    pub devices: Vec<Device>,
    /// What is wrong, in sentences.
    pub problems: Vec<String>,
    /// What to install or change to get more devices, in sentences.
    pub advice: Vec<String>,
}

/// A driver that is registered with the OpenCL loader, or that was found without that.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DriverEntry {
    /// The vendor file or environment variable that names it, `the registry`, or `a search`.
    pub source: String,
    /// Its library's name or path.
    pub library: String,
    /// Why that library does not load, if it does not.
    pub failure: Option<String>,
}

impl Diagnosis {
    /// Looks at the loader, the registered drivers and the devices. This starts the drivers.
    pub fn collect() -> Self {
        let mut report = Self {
            loader: None,
            drivers: Vec::new(),
            devices: Vec::new(),
            problems: Vec::new(),
            advice: Vec::new(),
        };
        match cl::library_name() {
            Ok(name) => report.loader = Some(name.to_owned()),
            Err(error) => report.problems.push(error.to_string()),
        }
        if os::is_forked() {
            return report;
        }
        report.examine_platforms();
        report.examine_drivers();
        report.examine_unregistered_drivers();
        report.advise();
        report
    }

    fn examine_platforms(&mut self) {
        let inventory = match inventory::get() {
            Ok(inventory) => inventory,
            Err(error) => return self.problems.push(error.to_string()),
        };
        self.devices.clone_from(&inventory.devices);
        let failures = inventory.failures.iter();
        self.problems
            .extend(failures.map(|error| format!("a platform does not work: {error}")));
        for platform in &inventory.probed {
            if platform.opencl_version() < MIN_OPENCL_VERSION {
                self.problems.push(format!(
                    "the platform {platform} has {}, and 1.2 is the minimum",
                    platform.version()
                ));
            } else if platform.roots().is_empty() {
                self.problems
                    .push(format!("the platform {platform} has no devices"));
            }
            for device in platform
                .roots()
                .iter()
                .filter(|root| !platform.devices().contains(root))
            {
                let value = env::var_os(VISIBILITY_VARIABLE).unwrap_or_default();
                self.problems.push(format!(
                    "{VISIBILITY_VARIABLE}={} hides {device}",
                    value.to_string_lossy()
                ));
            }
        }
    }

    fn examine_drivers(&mut self) {
        let variable = crate::env::text;
        for library in variable("OCL_ICD_FILENAMES")
            .iter()
            .flat_map(env::split_paths)
        {
            self.add_driver("OCL_ICD_FILENAMES", &library.to_string_lossy());
        }
        for library in os::drivers_in_registry() {
            self.add_driver("the registry", &library);
        }
        let Some(folder) = OPENCL.vendors_folder else {
            return;
        };
        let folder = variable("OPENCL_VENDOR_PATH").unwrap_or_else(|| OsString::from(folder));
        // ocl-icd takes a folder, a vendor file or a library here.
        match variable("OCL_ICD_VENDORS").map(PathBuf::from) {
            None => self.add_folder(Path::new(&folder)),
            Some(path) if path.is_dir() => self.add_folder(&path),
            Some(path) if is_vendor_file(&path) && path.exists() => self.add_vendor_file(&path),
            Some(path) if is_vendor_file(&path) => {
                self.add_vendor_file(&Path::new(&folder).join(path))
            }
            Some(path) => self.add_driver("OCL_ICD_VENDORS", &path.to_string_lossy()),
        }
    }

    fn examine_unregistered_drivers(&mut self) {
        for cl::unregistered::Unregistered { library, platforms } in cl::unregistered::found() {
            if let Err(error) = platforms {
                self.problems.push(format!(
                    "{library} is installed, but gives no platform: {error}"
                ));
            }
            if self.drivers.iter().all(|driver| driver.library != *library) {
                self.drivers.push(DriverEntry {
                    source: "a search".to_owned(),
                    library: library.clone(),
                    failure: cl::why_unloadable(library),
                });
            }
        }
    }

    fn add_folder(&mut self, folder: &Path) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries
            .map(|entry| entry.path())
            .filter(|path| is_vendor_file(path))
            .collect();
        files.sort();
        if files.is_empty() && self.devices.is_empty() {
            self.problems.push(format!(
                "no driver is registered: {} has no .icd file",
                folder.display()
            ));
        }
        for file in &files {
            self.add_vendor_file(file);
        }
    }

    fn add_vendor_file(&mut self, file: &Path) {
        match fs::read(file) {
            Ok(bytes) => match String::from_utf8_lossy(&bytes)
                .lines()
                .next()
                .map(str::trim)
            {
                None | Some("") => self
                    .problems
                    .push(format!("{} names no library", file.display())),
                Some(library) => self.add_driver(&file.to_string_lossy(), library),
            },
            Err(error) => self
                .problems
                .push(format!("cannot read {}: {error}", file.display())),
        }
    }

    fn add_driver(&mut self, source: &str, library: &str) {
        let failure = cl::why_unloadable(library);
        if let Some(failure) = &failure {
            self.problems.push(format!(
                "{source} names a library that does not load: {failure}"
            ));
        }
        self.drivers.push(DriverEntry {
            source: source.to_owned(),
            library: library.to_owned(),
            failure,
        });
    }

    fn advise(&mut self) {
        let platforms = inventory::get().map_or(&[][..], |inventory| &inventory.probed);
        let has_pocl =
            (platforms.iter()).any(|one| one.driver_for(true).workarounds.needs_pocl_cache);
        let mut advise = |advice: &str| self.advice.push(advice.to_owned());
        if let Some(fault) = has_pocl.then(pocl_cache::fault).flatten() {
            self.problems.push(fault);
            advise(pocl_cache::REMEDY);
        }
        if self.loader.is_none() {
            advise(OPENCL.advice_for_loader);
        }
        let installed = |kind| {
            platforms
                .iter()
                .flat_map(|platform| platform.roots())
                .any(|device| device.device_type() == kind)
        };
        if !installed(DeviceType::Cpu) && !has_pocl {
            advise(OPENCL.advice_for_cpu);
        }
        if installed(DeviceType::Gpu) {
            return;
        }
        let registered = self
            .drivers
            .iter()
            .any(|driver| driver.library.contains("nvidia"));
        if let Some(library) =
            (OPENCL.nvidia_library).filter(|_| !registered && os::has_nvidia_gpu())
        {
            advise(&if cl::unregistered::is_searching() {
                format!(
                    "an NVIDIA GPU is present, but {library} is not: install it (Debian: nvidia-opencl-icd), or start the container with NVIDIA_DRIVER_CAPABILITIES=compute,utility"
                )
            } else {
                format!(
                    "an NVIDIA GPU is present, but the environment's variables leave its driver out: unset them, or name {library} in a vendor file"
                )
            });
        } else {
            advise(OPENCL.advice_for_gpu);
        }
    }
}

fn is_vendor_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "icd")
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "loader:  {}", self.loader.as_deref().unwrap_or("none"))?;
        for driver in &self.drivers {
            write!(f, "\ndriver:  {} (from {})", driver.library, driver.source)?;
        }
        if self.devices.is_empty() {
            write!(f, "\ndevice:  none")?;
        }
        for device in &self.devices {
            write!(f, "\ndevice:  {} is {device}", device.label())?;
        }
        for problem in &self.problems {
            write!(f, "\nproblem: {problem}")?;
        }
        self.advice
            .iter()
            .try_for_each(|advice| write!(f, "\nadvice:  {advice}"))
    }
}
