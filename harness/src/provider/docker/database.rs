//! A cell's own PostgreSQL or MySQL, on its network.

use std::time::Duration;

use anyhow::{Context, Result};
use hopcheck_core::scenario::cluster::{Database, DatabaseProduct};
use testcontainers::core::WaitFor;
use testcontainers::runners::AsyncRunner;
use testcontainers::{GenericImage, Healthcheck, ImageExt};

use super::DockerProvider;
use crate::fetch::Store;

const NAME: &str = "kubernetes";
const START_DEADLINE: Duration = Duration::from_secs(180);

/// Starts the database, and returns its address as `datastore-endpoint` takes it.
pub(super) async fn start(provider: &DockerProvider, database: &Database, store: &Store) -> Result<String> {
    let image = database.image();
    provider.engine.obtain(&image, store).await?;
    let password = crate::pki::random_token();
    // Both images first run a server that listens on no port, to set the database up. So readiness is asked by TCP.
    let (variables, is_ready) = match database.product {
        DatabaseProduct::Postgres => {
            ([("POSTGRES_PASSWORD", password.as_str()), ("POSTGRES_DB", NAME)], "pg_isready --host 127.0.0.1")
        }
        DatabaseProduct::Mysql => {
            ([("MYSQL_ROOT_PASSWORD", password.as_str()), ("MYSQL_DATABASE", NAME)], "mysqladmin ping --host 127.0.0.1")
        }
    };
    let deadline = provider.time_scale.of(START_DEADLINE);
    let health = Healthcheck::cmd_shell(is_ready).with_interval(Duration::from_secs(2)).with_start_period(deadline);
    let mut request = GenericImage::new(database.product.name(), &database.tag)
        .with_wait_for(WaitFor::healthcheck())
        .with_health_check(health)
        .with_startup_timeout(deadline)
        .with_container_name(provider.container_name("datastore"))
        .with_network(&provider.network)
        .with_host_config_modifier(|host| host.publish_all_ports = Some(false))
        .with_labels(provider.labels.clone());
    for (name, value) in variables {
        request = request.with_env_var(name, value);
    }
    tracing::debug!("Docker: starting the datastore from {image}");
    let container = request.start().await.with_context(|| format!("cannot start the datastore from {image}"))?;
    let id = container.id().to_owned();
    // It has the cluster's labels and goes with the cluster, which may be kept after hopcheck ends.
    std::mem::forget(container);
    let host = provider.engine.address_on(&provider.network, &id).await?;
    Ok(match database.product {
        DatabaseProduct::Postgres => format!("postgres://postgres:{password}@{host}:5432/{NAME}?sslmode=disable"),
        DatabaseProduct::Mysql => format!("mysql://root:{password}@tcp({host}:3306)/{NAME}"),
    })
}
