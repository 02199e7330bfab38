//! Snapshots of the datastore, and rolling back to one.

use futures::future::try_join_all;
use hopcheck_core::history::{Done, Stop};

use super::provision::in_starting_order;
use super::{Baseline, Nodes};
use crate::distro::Member;
use crate::machine::script;

const FOLDER: &str = "/var/lib/hopcheck/snapshots";

impl Nodes<'_> {
    /// Saves the datastore on the first server, and remembers the members as they are.
    pub async fn snapshot(&self, name: &str) -> Done {
        let server = self.servers().swap_remove(0);
        let file = format!("{FOLDER}/{name}");
        server.node.script(script!("clear-snapshot.sh"), &[&file]).await?;
        self.distro.snapshot(&server, &file).await.map_err(Stop::of_command)?;
        if server.node.output(&["test", "-s", &file]).await?.code != 0 {
            return Err(Stop::failed(format!("{} saved an empty snapshot", server.name())));
        }
        self.snapshots.lock().insert(name.to_owned(), self.members());
        Ok(())
    }

    /// Stops everything, puts the old releases back, restores the first server, and lets the others join it.
    pub async fn roll_back(&self, name: &str) -> Done {
        let then = self.snapshots.lock().get(name).cloned();
        let then = then.ok_or_else(|| Stop::failed(format!("the snapshot {name} was not taken")))?;
        if !then.iter().map(Member::name).eq(self.members().iter().map(Member::name)) {
            return Err(Stop::failed(format!(
                "nodes have joined or left since the snapshot {name}; a rollback needs the same ones"
            )));
        }
        let baseline = Baseline::of_nothing(self.session);
        self.session.waiter.doing("the nodes were being stopped");
        let put_back = then.iter().map(|member| async {
            self.distro.halt(member).await.map_err(Stop::of_command)?;
            self.enrol(member);
            self.distro.install(member, &self.environment.store).await
        });
        try_join_all(put_back).await?;

        let (servers, agents): (Vec<_>, Vec<_>) = then.into_iter().partition(Member::is_server);
        let servers = in_starting_order(servers);
        self.session.waiter.doing(format!("{} was restoring the snapshot", servers[0].name()));
        self.configure(&servers[0], &servers[..1]).await?;
        self.distro.restore(&servers[0], &format!("{FOLDER}/{name}")).await.map_err(Stop::of_command)?;
        for server in &servers[1..] {
            self.distro.forget_data(server).await?;
        }
        let started = self.launch(&servers[0], &servers[..1]).await?;
        let listing = self.session.recorder.list_everything_again();
        let started = self.launch_other_servers(&servers, started, listing).await?;
        self.settle(&servers[servers.len() - 1], started).await?;
        try_join_all(
            agents.iter().map(|agent| async { self.settle(agent, self.launch(agent, &servers).await?).await }),
        )
        .await?;
        self.roster().unfinished_hops.clear();
        self.await_packaged(&baseline, &servers).await?;
        self.prove_policy(&servers).await
    }
}
