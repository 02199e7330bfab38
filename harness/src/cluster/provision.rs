//! Brings up the cluster that a scenario starts with.

use futures::future::try_join_all;

use super::Cluster;
use crate::api::KindName;
use crate::check::Answer;
use crate::diagnosis::Suspect;
use crate::distro::{Member, Release};
use crate::history::{State, kinds};
use crate::object::Object;
use crate::wait::{Done, Stop};

impl Cluster<'_> {
    /// Creates the nodes and installs the distro on each.
    pub async fn create_nodes(&self, release: &Release) -> Done {
        let recruits: Vec<_> = self.spec.node_names().map(|(_, role)| self.recruit(role, release.clone())).collect();
        let each = recruits.into_iter().map(|recruit| async {
            let member = self.create(recruit).await?;
            self.enrol(&member);
            self.equip(&member).await
        });
        try_join_all(each).await?;
        Ok(self.distro.connect(&self.members()).await?)
    }

    /// Starts the servers one at a time and then the agents, and waits until the cluster is usable.
    pub async fn start(&self) -> Done {
        let (servers, agents): (Vec<Member>, Vec<Member>) = self.members().into_iter().partition(Member::is_server);
        let mut last_server = None;
        for joined in 1..=servers.len() {
            if let Some(previous) = last_server.take() {
                self.settle(&servers[joined - 2], previous).await?;
            }
            last_server = Some(self.launch(&servers[joined - 1], &servers[..joined]).await?);
        }
        let start_agents = try_join_all(
            agents.iter().map(|agent| async { self.settle(agent, self.launch(agent, &servers).await?).await }),
        );
        let settle_server = self.settle(&servers[servers.len() - 1], last_server.expect("a cluster has a server"));
        tokio::try_join!(start_agents, settle_server)?;

        for object in self.distro.addons() {
            let kind = KindName::of(&object);
            let resource = self.api().resolve(&kind).await?.ok_or_else(|| Stop::failed(kind.not_served()))?;
            self.api().apply(&resource, &object).await?;
        }
        self.await_default_account().await?;
        self.recorder.catch_up(self.api(), &[kinds::DEPLOYMENT, kinds::JOB].map(crate::recorder::Source::kind)).await;
        self.waiter.until(addons_are_up).await?;
        self.prove_policy(&servers).await
    }

    /// A node is Ready before this exists, and no pod can be created without it.
    async fn await_default_account(&self) -> Done {
        self.waiter.doing("the default service account did not exist");
        while self.api().get("/api/v1/namespaces/default/serviceaccounts/default").await.is_err() {
            tokio::time::sleep(super::settle::POLL).await;
        }
        Ok(())
    }
}

fn addons_are_up(state: &State) -> Answer {
    let of_system = |kind| state.objects(kind).filter(|object| object.namespace() == "kube-system");
    let installing =
        of_system(kinds::JOB).filter(|job| job.name().starts_with("helm-install-") && !job.has_condition("Complete"));
    match installing.chain(of_system(kinds::DEPLOYMENT).filter(|deployment| !deployment.is_rolled_out())).next() {
        Some(addon) => {
            Answer::pending(format!("the add-on {} was not up", addon.name())).waiting_on(vec![Suspect::object(addon)])
        }
        None => Answer::met("the add-ons are up"),
    }
}
