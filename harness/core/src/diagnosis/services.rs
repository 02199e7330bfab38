//! Follows a Service to its endpoints and pods, and a node's traffic to what carries it.

use serde_json::{Value, json};

use super::chain::{Chain, above};
use super::walk::{MOST_SUSPECTS, Walk, subject};
use crate::base::object::{Object, list};
use crate::history::{NodeState, kinds};
use crate::values::Selector;

/// The UDP ports of VXLAN, Geneve and WireGuard, in which the pods of different nodes reach each other.
const TUNNEL_PORTS: [&str; 5] = ["8472", "4789", "6081", "51820", "51821"];

impl<'a> Walk<'a> {
    /// A load balancer that has no address. Its Service answers within the cluster all the same.
    pub(super) fn address(&self, service: &Value) -> Option<Chain<'a>> {
        let is_waiting =
            service["spec"]["type"] == "LoadBalancer" && list(&service["status"]["loadBalancer"]["ingress"]).is_empty();
        if !is_waiting {
            return None;
        }
        // The pods of k3s's ServiceLB are the balancer.
        let balancers =
            self.state.objects(kinds::POD).filter(|pod| pod.name().starts_with(&format!("svclb-{}-", service.name())));
        let causes = balancers.filter_map(|pod| self.object(pod)).chain(self.event(service));
        Some(above(
            self.fact(subject(service), "is a LoadBalancer, and has been given no address"),
            Chain::best(causes),
        ))
    }

    /// As `service`, for one that something names, on the port that it names.
    pub(super) fn service_in(&self, reference: &Value) -> Option<Chain<'a>> {
        let title = format!("{}/{}", reference["namespace"].as_str()?, reference.text("/name"));
        let Some(service) = self.find(kinds::SERVICE, &title) else { return self.missing("Service", &title) };
        let port = &reference["port"];
        if port.is_u64()
            && service["spec"]["type"] != "ExternalName"
            && !list(&service["spec"]["ports"]).iter().any(|own| own["port"] == *port)
        {
            return Some(self.fact(subject(service), &format!("is asked on port {port}, which it does not have")));
        }
        self.service(service)
    }

    /// Why nothing answers behind a Service, if that shows.
    pub(super) fn service(&self, service: &Value) -> Option<Chain<'a>> {
        self.once(format!("Behind {}", subject(service)), || {
            let wanted = service["spec"]["selector"].as_object().filter(|labels| !labels.is_empty())?;
            let selector = Selector::from_api(&json!({"matchLabels": wanted}))?;
            let is_selected =
                |object: &Value, labels: &Value| object.namespace() == service.namespace() && selector.matches(labels);
            let mut pods = self.all(kinds::POD)?;
            pods.retain(|pod| {
                is_selected(pod, pod.labels()) && !pod.is_terminating() && pod["status"]["phase"] != "Succeeded"
            });
            if pods.iter().any(|pod| pod.has_condition("Ready")) {
                let addresses =
                    pods.iter().map(|pod| pod.text("/status/podIP")).chain([service.text("/spec/clusterIP")]);
                let addresses: Vec<_> = addresses.filter(|address| !address.is_empty()).collect();
                let dropped = || self.state.nodes.values().find_map(|node| self.dropped(node, &addresses));
                return self.wrong_port(service, &pods).or_else(|| self.stale_endpoints(service)).or_else(dropped);
            }
            let workloads = [kinds::DEPLOYMENT, kinds::STATEFUL_SET, kinds::DAEMON_SET]
                .into_iter()
                .flat_map(|kind| self.known(kind));
            let workloads: Vec<_> =
                workloads.filter(|each| is_selected(each, &each["spec"]["template"]["metadata"]["labels"])).collect();
            if pods.is_empty() && workloads.is_empty() {
                let labels: Vec<_> = wanted.iter().map(|(key, value)| format!("{key}={}", value.text(""))).collect();
                return Some(self.fact(
                    subject(service),
                    &format!("selects {}, and no pod or workload has those labels", labels.join(",")),
                ));
            }
            let at_zero = workloads.iter().filter(|workload| workload["spec"]["replicas"] == 0);
            let unwell = pods.iter().chain(&workloads).filter_map(|object| self.object(object)).take(MOST_SUSPECTS);
            let cause = Chain::best(unwell)
                .or_else(|| at_zero.map(|workload| self.fact(subject(workload), "is scaled to zero")).next());
            Some(above(Chain::new(subject(service), "has no ready pod", None), cause))
        })
    }

    /// A container need not declare its ports, so this is known only of those that do.
    fn wrong_port(&self, service: &Value, pods: &[&Value]) -> Option<Chain<'a>> {
        let containers = pods.iter().flat_map(|pod| list(&pod["spec"]["containers"]));
        let declared: Vec<_> = containers.flat_map(|container| list(&container["ports"])).collect();
        let is_lost = |target: &&Value| {
            (target.is_string() || !declared.is_empty())
                && !declared.iter().any(|port| port["containerPort"] == **target || port["name"] == **target)
        };
        let targets: Vec<_> = list(&service["spec"]["ports"]).iter().map(|port| &port["targetPort"]).collect();
        let lost = targets.first().filter(|_| targets.iter().all(is_lost))?;
        let text = format!("sends to the target port {}, which none of its pods declares", crate::yaml::plain(lost));
        Some(self.fact(subject(service), &text))
    }

    fn stale_endpoints(&self, service: &Value) -> Option<Chain<'a>> {
        let has_address =
            |endpoints: &&Value| list(&endpoints["subsets"]).iter().any(|subset| subset["addresses"].is_array());
        if self.all("endpoints")?.iter().filter(|endpoints| endpoints.title() == service.title()).any(has_address) {
            return None;
        }
        let symptom = Chain::new(subject(service), "has ready pods, and no endpoints", None);
        Some(above(symptom, self.control_plane("kube-controller-manager")))
    }

    pub(super) fn dns(&self, node: &NodeState) -> Option<Chain<'a>> {
        let service = self.known(kinds::SERVICE).find(|service| service.label("k8s-app") == Some("kube-dns"));
        let address = service.map_or("53", |service| service.text("/spec/clusterIP"));
        let behind = service.and_then(|service| self.service(service));
        Chain::best(behind.into_iter().chain(self.dropped(node, &["53", address])).chain(self.routing(node)))
    }

    pub(super) fn routing(&self, node: &NodeState) -> Option<Chain<'a>> {
        let of_proxy = self.program(node, "kube-proxy");
        of_proxy.or_else(|| self.control_plane("kube-controller-manager")).or_else(|| self.pod_network())
    }

    /// Why the pods of different nodes do not reach each other.
    pub(super) fn pod_network(&self) -> Option<Chain<'a>> {
        let mut nodes = self.state.nodes.values().filter(|node| !node.is_removed());
        nodes.find_map(|node| self.standing_fault(node).or_else(|| self.dropped(node, &TUNNEL_PORTS)))
    }

    /// A rule of this node's firewall that names one of these ports or addresses, and has dropped packets.
    fn dropped(&self, node: &NodeState, targets: &[&str]) -> Option<Chain<'a>> {
        let names_one = |rule: &&String| rule.split([' ', ',', '/']).any(|word| targets.contains(&word));
        let rule = self.facts_of(node)?.dropping.iter().find(names_one)?;
        Some(self.fact(format!("firewall of {}", node.name), &format!("has dropped packets by the rule {rule}")))
    }
}
