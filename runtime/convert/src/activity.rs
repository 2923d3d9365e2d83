//! What the hub and the converter say that they are doing.

/// The slow kinds of work in getting a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activity {
    /// Fetching a file from the hub.
    Downloading,
    /// Writing weights in another type or container.
    Converting,
    /// Running the model on text, to learn which weights matter.
    Calibrating,
    /// Waiting for as long as a busy host asked. The name is the host's, and the counts are milliseconds.
    Waiting,
    /// Settling for what an older converter wrote, since the model cannot be converted again now. This is
    /// reported once, with counts of 0.
    UsingOutdated,
    /// Settling for a cached file that may not be the repository's best, since the hub gave no listing. The
    /// name is its path. This is reported once, with counts of 0.
    UsingSpare,
}
