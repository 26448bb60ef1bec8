//! Serves stateright's Explorer, a page for stepping through the model: `explorer [SCOPE [PORT]]`.

use std::error::Error;
use std::net::{Ipv4Addr, SocketAddr};

use realm_model::{RealmModel, Scope};
use stateright::Model;

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let name = args.next().unwrap_or_else(|| Scope::CALLS.name.into());
    let scope = Scope::ALL.into_iter().find(|scope| scope.name == name).ok_or_else(|| {
        format!("no scope is named {name}; choose from {}", Scope::ALL.map(|scope| scope.name).join(", "))
    })?;
    let port = args.next().map_or(Ok(3000), |port| port.parse().map_err(|_| format!("{port} is no port")))?;
    // The Explorer has no authentication, so the address is not a choice.
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    println!("Exploring the scope {name} at http://{address}");
    RealmModel::new(scope).checker().serve(address);
    Ok(())
}
