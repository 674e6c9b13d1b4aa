//! The files of `models/`, built into the binary.

use include_dir::{Dir, include_dir};

static MODELS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/models");

/// What a built-in file describes. Each kind is a folder of `models/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Workload,
    Hardware,
    Mapping,
    Target,
    Machine,
    Weights,
    Transport,
    Space,
}

impl Kind {
    pub(crate) const ALL: [Self; 8] = [
        Self::Workload,
        Self::Hardware,
        Self::Mapping,
        Self::Target,
        Self::Machine,
        Self::Weights,
        Self::Transport,
        Self::Space,
    ];

    pub(crate) fn folder(self) -> &'static str {
        match self {
            Self::Workload => "workload",
            Self::Hardware => "hardware",
            Self::Mapping => "mapping",
            Self::Target => "target",
            Self::Machine => "machine",
            Self::Weights => "weights",
            Self::Transport => "transport",
            Self::Space => "space",
        }
    }

    /// The built-in files of this kind, by name.
    pub(crate) fn built_ins(self) -> impl Iterator<Item = BuiltIn> {
        let files = MODELS.get_dir(self.folder()).into_iter().flat_map(Dir::files);
        files.filter_map(move |file| {
            Some(BuiltIn {
                kind: self,
                name: file.path().file_stem()?.to_str()?,
                text: file.contents_utf8()?,
            })
        })
    }

    /// Letter case and `_` for `-` make no difference.
    pub(crate) fn find(self, name: &str) -> Option<BuiltIn> {
        let plain = |name: &str| name.trim().to_lowercase().replace('_', "-");
        self.built_ins().find(|model| plain(model.name) == plain(name))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct BuiltIn {
    pub(crate) kind: Kind,
    pub(crate) name: &'static str,
    pub(crate) text: &'static str,
}

impl BuiltIn {
    /// The file's first line, which is a comment.
    pub(crate) fn description(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches('#').trim()
    }
}
