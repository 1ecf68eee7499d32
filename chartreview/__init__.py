"""Settings, URLs, the command-line entry point, and the apps that know nothing of phenotypes."""
