//! Taking a member to another release: by its distro's own procedure, or around a hop that something else makes.

use anyhow::Result;
use async_trait::async_trait;
use hopcheck_core::check::{self, Answer, Outcome};
use hopcheck_core::history::{Done, State};

use super::Nodes;
use crate::distro::{Member, Operator, Started};
use crate::fetch::Store;

/// What a hop that failed or was interrupted may have left on a member.
pub(super) struct Unfinished {
    /// How the member last proved to run, and then the aim of each hop since.
    pub states: Vec<Member>,
    /// When it was readied for the last of those, if something else was to make that hop.
    pub staged: Option<Started>,
}

impl Nodes<'_> {
    /// Whether the member's last hop did not end well, so that it may not run as the roster says.
    pub fn is_in_mid_hop(&self, member: &Member) -> bool {
        self.roster().unfinished_hops.contains_key(&member.number)
    }

    /// Notes that the member is on its way to `after`, and returns all that it may be on its way from.
    fn begin_hop(&self, before: &Member, after: &Member) -> Vec<Member> {
        let hops = &mut self.roster().unfinished_hops;
        let hop =
            hops.entry(before.number).or_insert_with(|| Unfinished { states: vec![before.clone()], staged: None });
        let earlier = hop.states.clone();
        hop.staged.take_if(|_| !earlier.last().is_some_and(|aim| aim.runs_as(after)));
        hop.states.push(after.clone());
        earlier
    }

    /// Notes that all of the member's hop is done, so that the next one with the same aim leaves it alone.
    pub fn end_hop(&self, member: &Member) {
        self.roster().unfinished_hops.remove(&member.number);
    }

    /// Gives these running members the images of the release that they are shown with.
    ///
    /// The first new server replaces the add-ons on every node, long before the others' own hops.
    pub async fn load_images(&self, members: &[Member]) {
        for member in members.iter().filter(|member| self.is_left_running(member)) {
            self.session.waiter.doing(format!(
                "{} was loading the images of {}",
                member.name(),
                member.release.version
            ));
            if let Err(error) = self.distro.load_images(member, &self.environment.store).await {
                self.session
                    .history()
                    .warn(format!("{} lacks the new images until its own hop: {error:#}", member.name()));
            }
        }
    }

    /// Whether the member has no fault, and no step has stopped its unit.
    pub(super) fn is_left_running(&self, member: &Member) -> bool {
        let unit = self.distro.layout(member.role).main_unit();
        let is_stopped = |state: &State| {
            let record = state.nodes[member.name()].units.get(unit);
            record.is_some_and(|record| matches!(record.active.as_str(), "inactive" | "failed"))
        };
        !self.faults().iter().any(|fault| fault.member.number == member.number)
            && !self.session.history().read(is_stopped)
    }

    /// Whether a unit or a component of the member has kept crashing since it was readied for a hop.
    pub fn crash_loop(&self, state: &State, member: &Member, staged: Started) -> Option<Answer> {
        let units: Vec<_> = self.distro.layout(member.role).units().collect();
        Some(check::unit::all_running(state, member.name(), &units, staged.position))
            .filter(|answer| answer.outcome == Outcome::Stuck)
    }

    /// Hops in place, and returns once the member has proved that it runs as `after` says.
    pub async fn hop(&self, before: &Member, after: &Member) -> Done {
        self.session.waiter.doing(format!("{} was being installed on {}", after.release.version, after.name()));
        let before = self.begin_hop(before, after);
        let started = self.distro.hop(self, &before, after).await?;
        self.settle(after, started).await
    }

    /// Readies the member for a hop that something else will make. Its settings take effect at that restart.
    pub async fn stage_hop(&self, before: &Member, after: &Member) -> Done<Started> {
        self.begin_hop(before, after);
        self.distro.stage_images(after, &self.environment.store).await?;
        self.configure(after, &self.servers()).await?;
        let now = self.now_on(after).await?;
        // What an earlier try set off goes on by itself, and may have restarted the member already.
        let hops = &mut self.roster().unfinished_hops;
        Ok(hops.get_mut(&after.number).map_or(now, |hop| *hop.staged.get_or_insert(now)))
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
