//! `cluster.datastore`: where k3s and RKE2 keep their data.

use schemars::JsonSchema;
use serde::Deserialize;

/// `sqlite`, `etcd`, `postgres`, `mysql`, one of those two with an image's tag as in `postgres:16`, or an address.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub enum Datastore {
    Sqlite,
    Etcd,
    /// A database that hopcheck starts on the cell's network.
    Started(Database),
    /// A database or an etcd of the user's, as `datastore-endpoint` takes it.
    Address(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Database {
    pub product: DatabaseProduct,
    /// The tag of the product's official image.
    pub tag: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DatabaseProduct {
    Postgres,
    Mysql,
}

impl DatabaseProduct {
    /// The name of its official image, which is also the scheme of its addresses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Postgres => "postgres",
            Self::Mysql => "mysql",
        }
    }
}

impl Database {
    pub fn image(&self) -> String {
        format!("{}:{}", self.product.name(), self.tag)
    }
}

impl Datastore {
    /// Whether the data is on none of the cluster's nodes.
    pub fn is_external(&self) -> bool {
        matches!(self, Self::Started(_) | Self::Address(_))
    }

    /// The database that hopcheck must start, if there is one.
    pub fn database(&self) -> Option<&Database> {
        if let Self::Started(database) = self { Some(database) } else { None }
    }
}

impl TryFrom<String> for Datastore {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        const FIX: &str = "write sqlite, etcd, postgres, mysql, or an address such as postgres://USER@HOST/NAME";
        let text = text.trim();
        if let Some((scheme, rest)) = text.split_once("://") {
            // The address is not repeated, since it may hold a password.
            return match scheme {
                _ if rest.is_empty() => Err(format!("this address has no host; {FIX}")),
                "postgres" | "postgresql" | "mysql" | "http" | "https" | "nats" => Ok(Self::Address(text.to_owned())),
                _ => Err(format!("no datastore has the scheme `{scheme}`; {FIX}")),
            };
        }
        let (name, tag) = text.split_once(':').map_or((text, None), |(name, tag)| (name, Some(tag)));
        let is_port = |tag: &str| tag.parse::<u16>().is_ok_and(|number| number > 1000);
        let is_tag = |tag: &str| {
            !tag.is_empty() && !is_port(tag) && tag.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        let started = |product, usual: &str| Ok(Self::Started(Database { product, tag: tag.unwrap_or(usual).into() }));
        match name.to_lowercase().as_str() {
            "sqlite" if tag.is_none() => Ok(Self::Sqlite),
            "etcd" if tag.is_none() => Ok(Self::Etcd),
            "postgres" | "postgresql" if tag.is_none_or(is_tag) => started(DatabaseProduct::Postgres, "17"),
            "mysql" if tag.is_none_or(is_tag) => started(DatabaseProduct::Mysql, "8.4"),
            _ => Err(format!("this is not a datastore; {FIX}")),
        }
    }
}
