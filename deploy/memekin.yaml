# The image's own settings, for a container with nothing mounted on /srv/memekin.
api:
  host: 0.0.0.0
  port: 8420
