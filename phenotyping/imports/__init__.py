"""The Data page: previewing and starting an import of any kind of file, and undoing one."""
