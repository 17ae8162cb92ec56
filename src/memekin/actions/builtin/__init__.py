"""The actions that come with Memekin. Each module is a plugin like any other."""
