//! Taking a member to another release: by its distro's own procedure, or around a hop that something else makes.

use anyhow::Result;
use async_trait::async_trait;
use hopcheck_core::history::Done;

use super::Nodes;
use crate::distro::{Member, Operator, Started};
use crate::fetch::Store;

impl Nodes<'_> {
    /// Hops in place, and returns once the member has proved that it runs as `after` says.
    pub async fn hop(&self, before: &Member, after: &Member) -> Done {
        self.session.waiter.doing(format!("{} was being installed on {}", after.release.version, after.name()));
        let started = self.distro.hop(self, before, after).await?;
        self.settle(after, started).await
    }

    /// Readies the member for a hop that something else will make. Its settings take effect at that restart.
    pub async fn stage_hop(&self, after: &Member) -> Done<Started> {
        self.distro.stage_images(after, &self.environment.store).await?;
        self.configure(after, &self.servers()).await?;
        self.now_on(after).await
    }

    /// Proves a hop that something else has made since `stage_hop`.
    pub async fn confirm_hop(&self, after: &Member, staged: Started) -> Done {
        self.enrol(after);
        self.settle(after, staged).await?;
        self.apply_policies(after).await
    }
}

#[async_trait]
impl Operator for Nodes<'_> {
    fn store(&self) -> &Store {
        &self.environment.store
    }

    fn servers(&self) -> Vec<Member> {
        Nodes::servers(self)
    }

    fn enrol(&self, member: &Member) {
        Nodes::enrol(self, member);
    }

    async fn configure(&self, member: &Member, servers: &[Member]) -> Result<()> {
        Nodes::configure(self, member, servers).await
    }

    async fn restart(&self, member: &Member, also: &[&str]) -> Done<Started> {
        Nodes::restart(self, member, also).await
    }
}
