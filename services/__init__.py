"""What the system talks to: settings, the store, bundles, the broker and the log."""

VERSION = "0.1.0"
