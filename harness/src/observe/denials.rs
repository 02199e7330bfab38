//! Keeps one node's SELinux denials in the history, and says whenever some may be missing.
//! The other end is node/denials.py.

use std::collections::HashMap;
use std::sync::Arc;

use hopcheck_core::audit::{self, Context, Denial, LogItem};
use hopcheck_core::base::Selinux;
use hopcheck_core::history::{AuditSight, NodeDenial, Record};
use serde::Deserialize;

use super::follower::Listener;
use crate::live::History;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Message {
    Records(String),
    Level { level: String, pod: String },
    Status(Status),
}

#[derive(Deserialize)]
pub struct Status {
    boot: String,
    /// auditd's process, or 0.
    daemon: u32,
    /// How many records the kernel has dropped since the boot.
    lost: u64,
    enforcing: bool,
}

pub struct Denials {
    node: String,
    history: Arc<History>,
    /// The latest pod to have had each level.
    pods: HashMap<String, String>,
    status: Option<Status>,
}

impl Denials {
    pub fn new(node: String, history: Arc<History>) -> Self {
        Self { node, history, pods: HashMap::new(), status: None }
    }

    fn see(&self, sight: AuditSight) {
        self.history.record(Record::Audit { node: self.node.clone(), sight });
    }

    fn note_unenforced(&self) {
        if self.history.read(|state| state.nodes[&self.node].selinux == Some(Selinux::Enforcing)) {
            self.see(AuditSight::Unenforced);
        }
    }

    fn record(&self, denial: Denial) {
        let pod_at = |context: &Option<Context>| {
            let context = context.as_ref().filter(|context| context.categories().is_some())?;
            self.pods.get(context.level.as_ref()?).cloned()
        };
        // Where the runtime is denied something of a pod's, only the target has the pod's level.
        let pod = pod_at(&denial.source).or(pod_at(&denial.target).filter(|_| denial.differing_categories().is_none()));
        let owner = pod_at(&denial.target).filter(|_| denial.differing_categories().is_some());
        let step = self.history.read(|state| state.step_number);
        self.history.record(Record::Denial(Arc::new(NodeDenial { node: self.node.clone(), step, pod, owner, denial })));
    }

    fn compare(&mut self, now: Status) {
        match &self.status {
            _ if now.daemon == 0 => self.see(AuditSight::Gap("auditd was not listening".into())),
            None => self.see(AuditSight::Reading),
            Some(before) => {
                let is_same_boot = before.boot == now.boot;
                let lost = now.lost.saturating_sub(if is_same_boot { before.lost } else { 0 });
                if lost > 0 {
                    self.see(AuditSight::Gap(format!("the kernel dropped {lost} audit records")));
                } else if is_same_boot && before.daemon != now.daemon {
                    self.see(AuditSight::Gap("auditd was stopped".into()));
                }
            }
        }
        if !now.enforcing {
            self.note_unenforced();
        }
        self.status = Some(now);
    }
}

impl Listener for Denials {
    type Message = Message;

    fn hear(&mut self, message: Message) {
        match message {
            Message::Level { level, pod } => drop(self.pods.insert(level, pod)),
            Message::Status(status) => self.compare(status),
            Message::Records(text) => audit::read(text.as_bytes(), |item| match item {
                LogItem::Denial(denial) => self.record(*denial),
                LogItem::EnforcementOff => self.note_unenforced(),
                _ => {}
            })
            .expect("text in memory can be read"),
        }
    }

    fn lost(&mut self, why: String) {
        self.see(AuditSight::Blind(why));
    }

    fn found(&mut self) {
        self.see(AuditSight::Reading);
    }
}
