//! The code generated from `proto/`.

pub mod plugin {
    tonic::include_proto!("plugin");
}

pub mod tfplugin {
    tonic::include_proto!("tfplugin");
}

pub mod tfplugin5 {
    tonic::include_proto!("tfplugin5");
}

pub mod tfplugin6 {
    tonic::include_proto!("tfplugin6");
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Protocol {
    Five = 5,
    Six = 6,
}

impl TryFrom<u32> for Protocol {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        match version {
            5 => Ok(Self::Five),
            6 => Ok(Self::Six),
            _ => Err(format!("it speaks plugin protocol {version}, and Loam speaks 5 and 6")),
        }
    }
}
