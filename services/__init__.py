"""What the system talks to: settings, the store, bundles, the broker and the log."""

VERSION = "0.2.0"
