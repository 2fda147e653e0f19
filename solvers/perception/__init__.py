"""What a network can see of a process, and what it can gate. Nothing here is learned."""
