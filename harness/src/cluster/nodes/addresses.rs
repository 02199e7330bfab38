//! The addresses of nodes, and the references to them in the nodes' own settings.

use anyhow::Result;
use hopcheck_core::history::Record;
use hopcheck_core::scenario::cluster::{Args, Component};
use hopcheck_core::values::{Argument, Command, late};
use hopcheck_core::yaml::OneOrMany;
use serde_json::Value;

use super::Nodes;
use crate::distro::Member;
use crate::machine::Node;

impl Nodes<'_> {
    pub(super) fn record_address(&self, node: &Node) {
        let record =
            Record::Bound { reference: late::address_of(&node.name), text: node.address.to_string(), is_secret: false };
        self.session.history().record(record);
    }

    /// The member as it is configured. Its own settings keep their references, so that a node which takes its place
    /// gets an address of its own.
    pub(super) fn with_addresses(&self, member: &Member) -> Result<Member> {
        let mut bound = member.clone();
        bound.settings.config.values_mut().try_for_each(|value| self.bind_value(value, member))?;
        let mut args = Args::new();
        for component in Component::ALL {
            let arguments =
                member.settings.args(component).iter().map(|text| self.bind_text(text, member).map(Argument));
            args.insert(component, Some(OneOrMany(arguments.collect::<Result<_>>()?)));
        }
        bound.settings.merge(&Default::default(), &args, None);
        Ok(bound)
    }

    pub(super) fn command_with_addresses(&self, command: &Command, member: &Member) -> Result<Command> {
        command.0.iter().map(|word| self.bind_text(word, member)).collect::<Result<_>>().map(Command)
    }

    fn bind_value(&self, value: &mut Value, member: &Member) -> Result<()> {
        match value {
            Value::String(text) => *text = self.bind_text(text, member)?,
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.bind_value(item, member))?,
            Value::Object(fields) => fields.values_mut().try_for_each(|field| self.bind_value(field, member))?,
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
        Ok(())
    }

    fn bind_text(&self, text: &str, member: &Member) -> Result<String> {
        Ok(self.session.history().read(|state| state.bindings(Some(member.name())).text(text))?)
    }
}
