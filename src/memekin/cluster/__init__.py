"""Several machines: gateways hold the accounts' connections, and workers take the turns.

Only the modules that `joining` loads last import Temporal's library.
"""
