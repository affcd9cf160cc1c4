//! C prototypes, and the ownership marks and comments that follow from their types.

use anyhow::{Context, Result};

use crate::regex;

pub(crate) const WIDTH: usize = 100;

/// Stands for a result that the caller frees, until the marks are placed.
pub(crate) const OWNED: &str = "OWNED ";

/// The value that a failed call gives, for the result types where it is not null or 0.
const FAILURE_VALUES: [(&str, &str); 13] = [
    ("bool", "false"),
    (
        "DPCTLGlobalMemCacheType",
        "`DPCTL_MEM_CACHE_TYPE_INDETERMINATE`",
    ),
    ("DPCTLKernelArgType", "`DPCTL_UNSUPPORTED_KERNEL_ARG`"),
    ("DPCTLLocalMemType", "`DPCTL_LOCAL_MEM_TYPE_UNKNOWN`"),
    ("DPCTLOpenCLDeviceType", "`DPCTL_OPENCL_DEVICE_UNKNOWN`"),
    ("DPCTLOpenCLPlatform", "`DPCTL_OPENCL_PLATFORM_UNKNOWN`"),
    (
        "DPCTLPartitionAffinityDomainType",
        "`DPCTL_PARTITION_AFFINITY_DOMAIN_UNKNOWN`",
    ),
    ("DPCTLPartitionPropertyType", "`DPCTL_PARTITION_UNKNOWN`"),
    ("DPCTLSyclBackendType", "`DPCTL_UNKNOWN_BACKEND`"),
    ("DPCTLSyclDeviceType", "`DPCTL_UNKNOWN_DEVICE`"),
    ("DPCTLSyclEventStatusType", "`DPCTL_UNKNOWN_STATUS`"),
    ("DPCTLSyclUSMType", "`DPCTL_USM_UNKNOWN`"),
    ("void", ""),
];

pub(crate) struct Prototype {
    pub(crate) name: String,
    pub(crate) result: String,
    /// Each parameter's type and name.
    pub(crate) parameters: Vec<(String, String)>,
}

/// Splits `const char *name` into its type, with one space before any stars, and its name.
pub(crate) fn split_declaration(text: &str) -> Result<(String, String)> {
    let parts = regex(r"^\s*(.*?\w)\b\s*([* ]*?)\s*(\w+)\s*$").captures(text);
    let parts = parts.with_context(|| format!("cannot parse `{text}`"))?;
    let kind = format!("{} {}", &parts[1], parts[2].replace(' ', ""));
    Ok((kind.trim_end().to_owned(), parts[3].to_owned()))
}

fn declaration(kind: &str, name: &str) -> String {
    let space = if kind.ends_with('*') { "" } else { " " };
    format!("{kind}{space}{name}")
}

impl Prototype {
    /// Parses a declaration on one line, without its semicolon.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let (head, list) = text
            .trim_end_matches(')')
            .split_once('(')
            .context("not a function")?;
        let (result, name) = split_declaration(head)?;
        let parameters = list
            .split(',')
            .filter(|parameter| parameter.trim() != "void");
        Ok(Self {
            name,
            result,
            parameters: parameters.map(split_declaration).collect::<Result<_>>()?,
        })
    }

    /// The function that frees the result, if the caller must.
    fn deleter(&self) -> Option<String> {
        let deleter = match self.result.strip_prefix(OWNED) {
            Some("const char *") => "CString_Delete",
            Some("size_t *") => "Size_t_Array_Delete",
            Some(_) => "Int_Array_Delete",
            None if self.result == "DPCTLSyclUSMRef" => "free_with_context",
            None => {
                let object = self.result.strip_prefix("DPCTL")?.strip_suffix("Ref")?;
                return Some(format!("DPCTL{}_Delete", object.trim_start_matches("Sycl")));
            }
        };
        Some(format!("DPCTL{deleter}"))
    }

    fn failure_value(&self) -> &'static str {
        let is_pointer = regex(r"Ref$|\*$|^cl_").is_match(&self.result);
        let listed = FAILURE_VALUES.iter().find(|row| row.0 == self.result);
        listed.map_or(if is_pointer { "NULL" } else { "0" }, |row| row.1)
    }

    /// What the header says beyond the function's own `comment`.
    pub(crate) fn contract(&self, comment: &str) -> String {
        let mut sentences = Vec::new();
        if let Some(deleter) = self
            .deleter()
            .filter(|_| !comment.starts_with("Always fails"))
        {
            sentences.push(format!("Free the result with `{deleter}`."));
        }
        let stated = comment.contains("on failure") || comment.contains("cannot fail");
        if !stated && self.result != "void" {
            sentences.push(format!("Returns {} on failure.", self.failure_value()));
        }
        if self.name.ends_with("_Delete") {
            sentences.push("NULL is allowed.".to_owned());
        }
        sentences.join(" ")
    }

    /// The declaration with its ownership marks.
    pub(crate) fn render(&self) -> String {
        let frees_first = self.name.ends_with("_Delete") || self.name.starts_with("DPCTLfree");
        let parameters = self
            .parameters
            .iter()
            .enumerate()
            .map(|(index, (kind, name))| {
                let mark = match index {
                    0 if frees_first => "__dpctl_take ",
                    _ if kind == "DPCTLErrorRef *" => "__dpctl_give ",
                    _ if kind.contains("Ref") => "__dpctl_keep ",
                    _ => "",
                };
                let kind = kind.trim_start_matches(OWNED);
                format!("{mark}{}", declaration(kind, name.trim_start_matches('_')))
            });
        let mut parameters: Vec<_> = parameters.collect();
        if parameters.is_empty() {
            parameters.push("void".to_owned());
        }
        let mark = if self.deleter().is_some() {
            "__dpctl_give "
        } else {
            ""
        };
        let result = self.result.trim_start_matches(OWNED);
        let head = format!("DPCTL_API {mark}{}", declaration(result, &self.name));
        match format!("{head}({});", parameters.join(", ")) {
            line if line.len() <= WIDTH => line,
            _ => format!("{head}(\n    {});", parameters.join(",\n    ")),
        }
    }
}
