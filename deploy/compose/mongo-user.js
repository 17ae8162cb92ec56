// MongoDB's image runs this once, on an empty volume.
db.getSiblingDB("memekin").createUser({
  user: "memekin",
  pwd: process.env.MONGO_PASSWORD,
  roles: ["readWrite"],
});
