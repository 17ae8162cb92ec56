"""Several machines: gateways hold the accounts' connections, and workers take the turns.

`joining` is the way in. It loads Temporal's library only once the set-up has been checked.
"""
