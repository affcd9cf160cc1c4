//! Gives a prefixed twin to each name that Intel's headers leave bare, and lets a macro hide the bare one.

use regex_lite::Captures;

use crate::regex;

/// The macro that leaves the bare names out.
pub(crate) const SWITCH: &str = "DPCTL_NO_UNPREFIXED_NAMES";

/// The enums with bare enumerators, and what comes before the twins' names in capitals.
const ENUMS: [(&str, &str); 3] = [
    ("DPCTLSyclAspectType", "DPCTL_ASPECT_"),
    (
        "DPCTLPartitionAffinityDomainType",
        "DPCTL_PARTITION_AFFINITY_DOMAIN_",
    ),
    ("DPCTLPeerAccessType", "DPCTL_PEER_"),
];

/// Each bare struct and its twin. A struct's tag can have no alias, so the twin is a copy.
const STRUCTS: [(&str, &str); 2] = [
    ("MDLocalAccessor", "DPCTLLocalAccessor"),
    ("RawWorkGroupMemory", "DPCTLRawWorkGroupMemory"),
];

/// Adds the twins to the declarations in `header`.
pub(crate) fn add_twins(header: &str) -> String {
    let mut header = header.to_owned();
    for (name, prefix) in ENUMS {
        let body = regex(&format!(
            r"(?s)(typedef enum {name} \{{\n)(.*?)(\}} {name};)"
        ));
        let twinned = body.replace(&header, |found: &Captures| {
            format!(
                "{}{}{}",
                &found[1],
                enumerators(&found[2], prefix),
                &found[3]
            )
        });
        header = twinned.into_owned();
    }
    for (bare, twin) in STRUCTS {
        let declarations = regex(&format!(r"(?s)struct {bare}Ty \{{.*?Ty {bare};\n"));
        let twinned = declarations.replace(&header, |found: &Captures| {
            let uncommented = regex(r"(?s) */\*\*.*?\*/\n").replace_all(&found[0], "");
            let twin = found[0].replace(bare, twin);
            format!("{twin}\n#ifndef {SWITCH}\n/* The same, under Intel's name. */\n{uncommented}#endif\n")
        });
        header = twinned.into_owned();
    }
    header
}

/// The bare enumerators stay in their enum, since C++ gives them its type and its scope.
fn enumerators(body: &str, prefix: &str) -> String {
    let (mut prefixed, mut bare) = (String::new(), String::new());
    for line in body.lines().map(str::trim) {
        if line.starts_with("DPCTL_") {
            prefixed += &format!("    {line}\n");
        } else {
            prefixed += &format!("    {prefix}{}\n", line.to_uppercase());
            bare += &format!("    {line}\n");
        }
    }
    format!("{prefixed}#ifndef {SWITCH}\n{bare}#endif\n")
}
