"""The tables that an admin can export. Each is streamed, in bounded memory."""
