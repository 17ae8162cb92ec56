"""Points that members give each other, counted in each community: /point Ben, and /leaderboard."""

from memekin.plugin import ActionError, Context, Person, action


@action(command="point", examples={"give Ben a point": {"member": "Ben"}})
def give_point(context: Context, member: Person) -> str:
    """Give a member a point."""
    if member.id == context.person.id:
        raise ActionError("You cannot give yourself a point.")
    score = context.state("community").update(
        member.id,
        lambda old: {"name": member.name, "points": old["points"] + 1},
        default={"points": 0},
        about=member,  # so it is their /forget that erases it, and not the giver's
    )
    return f"{member.name} now has {score['points']}."


@action(
    command="leaderboard",
    part_of="give_point",
    repeatable=True,
    examples={"show the leaderboard": {}, "who has the most points?": {}},
)
def leaderboard(context: Context) -> str:
    """Show who has the most points."""
    scores = [score for _, score in context.state("community").items()]
    best = sorted(scores, key=lambda score: -score["points"])[:10]
    return "\n".join(f"{each['name']}: {each['points']}" for each in best) or "No points yet."
