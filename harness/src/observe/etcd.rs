//! Asks a server's etcd member for its status. The other end is ask-etcd.sh.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use hopcheck_core::history::{EtcdAnswer, EtcdMember, EtcdStatus, Record};
use prost::Message;

use crate::live::History;
use crate::machine::{Node, script};

/// How long the member has for each of the two questions.
const PATIENCE: Duration = Duration::from_secs(2);
/// How long the node has for all of it. One that is frozen or cut off would never end the script.
const PATIENCE_WITH_NODE: Duration = Duration::from_secs(10);
/// gRPC puts a flag and a length before each message.
const PREFIX_BYTES: usize = 5;

// These have the fields of etcd's messages that are read, under the numbers of its rpc.proto.

#[derive(Message)]
struct StatusResponse {
    #[prost(message, optional, tag = "1")]
    header: Option<ResponseHeader>,
    #[prost(string, tag = "2")]
    version: String,
    #[prost(uint64, tag = "3")]
    db_size: u64,
    #[prost(uint64, tag = "4")]
    leader: u64,
    #[prost(string, repeated, tag = "8")]
    errors: Vec<String>,
    #[prost(uint64, tag = "9")]
    db_size_in_use: u64,
}

#[derive(Message)]
struct ResponseHeader {
    #[prost(uint64, tag = "2")]
    member_id: u64,
}

#[derive(Message)]
struct MemberListResponse {
    #[prost(message, repeated, tag = "2")]
    members: Vec<Member>,
}

#[derive(Message)]
struct Member {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(bool, tag = "5")]
    is_learner: bool,
}

pub async fn ask(server: &Node, history: &History) {
    let seconds = history.time_scale.of(PATIENCE).as_secs_f64().to_string();
    let values = [seconds.as_str()];
    let asking = server.script(script!("ask-etcd.sh"), &values);
    let said = tokio::time::timeout(history.time_scale.of(PATIENCE_WITH_NODE), asking).await;
    let answer = said.ok().and_then(Result::ok).and_then(|said| answer_in(&said));
    history.record(Record::Etcd { node: server.name.clone(), answer: answer.unwrap_or_default() });
}

fn answer_in(said: &str) -> Option<EtcdAnswer> {
    let mut lines = said.lines();
    Some(match lines.next()? {
        "absent" => EtcdAnswer::Absent,
        "silent" => EtcdAnswer::Silent(lines.next().unwrap_or("its answer was empty").trim().to_owned()),
        _ => EtcdAnswer::Status(status_of(decoded(lines.next()?)?, lines.next().and_then(decoded))?),
    })
}

fn decoded<T: Message + Default>(line: &str) -> Option<T> {
    T::decode(BASE64.decode(line).ok()?.get(PREFIX_BYTES..)?).ok()
}

fn status_of(status: StatusResponse, list: Option<MemberListResponse>) -> Option<EtcdStatus> {
    // A status has the alarms among its errors. Asking for them alone would need a quorum.
    let alarms = status.errors.iter().filter_map(|error| error.split_once("alarm:")?.1.split_whitespace().next());
    let member = |Member { id, name, is_learner }| EtcdMember { id: format!("{id:x}"), name, is_learner };
    Some(EtcdStatus {
        id: format!("{:x}", status.header?.member_id),
        leader: (status.leader != 0).then(|| format!("{:x}", status.leader)),
        alarms: alarms.map(str::to_owned).collect::<std::collections::BTreeSet<_>>().into_iter().collect(),
        version: status.version,
        database_bytes: status.db_size,
        database_bytes_in_use: status.db_size_in_use,
        members: list.map(|list| list.members.into_iter().map(member).collect()),
    })
}
