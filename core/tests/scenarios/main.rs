//! The exact behaviour of `step`, told as short stories. `realm-model` checks the interleavings.

mod calls;
mod guard;
mod loss;
mod policy;
mod session;
mod startup;
mod stop;
