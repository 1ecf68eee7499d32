"""The message template of each audit action, one module a feature. A template may name keys of the event's detail."""
