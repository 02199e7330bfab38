//! `can`: whether a service account may do something, as the API server's authorizer says.

use super::keys::{Can, Match};
use super::select::{Finding, conclude};
use super::{Answer, Early, visible};
use crate::history::{Access, State, kinds};

fn account(check: &Can) -> String {
    if check.service_account.contains('/') {
        return check.service_account.clone();
    }
    format!("{}/{}", check.namespace.as_deref().filter(|name| *name != "*").unwrap_or("default"), check.service_account)
}

pub fn questions(check: &Can) -> impl Iterator<Item = Access> {
    let account = account(check);
    let namespace = match check.namespace.as_deref() {
        Some("*") => "",
        given => given.or(account.split('/').next()).unwrap_or_default(),
    };
    let question = Access {
        namespace: namespace.to_owned(),
        account,
        verb: String::new(),
        resource: check.resource.clone(),
        name: check.name.clone(),
    };
    check.verb.iter().map(move |verb| Access { verb: verb.clone(), ..question.clone() })
}

pub fn judge(check: &Can, state: &State) -> Early<Answer> {
    visible(state, kinds::SERVICE_ACCOUNT)?;
    // The authorizer denies a misspelt account everything.
    if state.object(kinds::SERVICE_ACCOUNT, &account(check)).is_none() {
        return Ok(Answer::pending(format!("there is no service account {}", account(check))));
    }
    let findings = questions(check).map(|question| {
        let allowed = state
            .access
            .get(&question)
            .copied()
            .flatten()
            .ok_or_else(|| Answer::unknown("the API could not be asked"))?;
        let place = if question.namespace.is_empty() { "all namespaces" } else { &question.namespace };
        let seen = format!(
            "{} {} {} {} in {place}",
            question.account,
            if allowed { "may" } else { "may not" },
            question.verb,
            question.resource
        );
        Ok(Finding { holds: allowed == check.allowed, seen, suspect: None })
    });
    Ok(conclude("verb", None, Match::All, findings.collect::<Early<_>>()?))
}
