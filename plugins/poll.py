"""One poll in each room: /poll Lunch? | pizza | sushi, then /vote 2 and /results."""

import uuid
from collections import Counter

from memekin.plugin import ActionError, Context, action


@action(
    command="poll",
    examples={
        "start a poll: tea or coffee?": {"question": "tea or coffee?", "options": ["tea", "coffee"]}
    },
)
def create_poll(context: Context, question: str, options: list[str]) -> str:
    """Start a poll in place of the last one: question | option | option."""
    if not 2 <= len(options) <= 10 or len(question + "".join(options)) > 1000:
        raise ActionError("Give 2 to 10 short options, as in: /poll Lunch? | pizza | sushi")
    state = context.state("room")
    earlier = state.items()
    state.set("poll", {"id": uuid.uuid4().hex, "question": question, "options": options})
    for key, _ in earlier:
        if key != "poll":
            state.delete(key)
    choices = (f"{number}) {option}" for number, option in enumerate(options, 1))
    return "\n".join([question, *choices, "Answer with /vote and a number."])


@action(command="vote", part_of="create_poll", examples={"vote for tea": {"choice": "tea"}})
def vote(context: Context, choice: str) -> str:
    """Vote in the poll, by an option's number or words."""
    poll = current_poll(context)
    numbers = {str(number): option for number, option in enumerate(poll["options"], 1)}
    words = {option.casefold(): option for option in poll["options"]}
    if not (option := numbers.get(choice) or words.get(choice.casefold())):
        raise ActionError(f"Vote with a number from 1 to {len(numbers)}.")
    # An entry for each voter: a second vote replaces the first, and their /forget erases it.
    context.state("room").set(context.person.id, {"poll": poll["id"], "option": option})
    return f"Your vote is for {option}."


@action(command="results", part_of="create_poll", repeatable=True, examples={"show the poll": {}})
def poll_results(context: Context) -> str:
    """Show the poll's results."""
    poll, entries = current_poll(context), context.state("room").items()
    votes = Counter(each["option"] for _, each in entries if each.get("poll") == poll["id"])
    return "\n".join([poll["question"], *(f"{each}: {votes[each]}" for each in poll["options"])])


def current_poll(context: Context) -> dict:
    if not (poll := context.state("room").get("poll")):
        raise ActionError("There is no poll here. Start one: /poll Lunch? | pizza | sushi")
    return poll
