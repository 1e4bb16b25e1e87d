"""How it holds up under overload, faults and time."""
