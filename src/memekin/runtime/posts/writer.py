"""Writing a post that is fit to send, with a few tries."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import partial

from memekin.characters import Cast, Character
from memekin.core.clock import Clock
from memekin.core.errors import PromptRefused, TooLong
from memekin.core.models import Completion
from memekin.memory.knowledge.knowledge import CurrentKnowledge
from memekin.memory.vectors import Vectorizer
from memekin.models import clean_reply
from memekin.runtime.posts.actions import PostActions, PostCalls, PostFacts
from memekin.runtime.posts.prompt import (
    EarlierPost,
    NoUsablePost,
    PostRequest,
    PostSubject,
    SubjectChooser,
    WrittenPost,
    examples_of,
    prompt_for,
    repeats_its_prompt,
    sampling_for,
)
from memekin.runtime.posts.similarity import PostSimilarity
from memekin.runtime.prompt.images import (
    LONGEST_CAPTION,
    ImageDraft,
    ReplyImages,
    caption_as_read,
    in_two,
    taken_apart,
)
from memekin.runtime.prompt.persona import draws_memes
from memekin.runtime.prompt.strategy import Strategy, strategy_for
from memekin.runtime.prompt.text import quoted_within
from memekin.runtime.records.turns import ReplyContent
from memekin.safety.screen import UNCHECKED, Screen
from memekin.spending.caps import Charge, Purpose
from memekin.spending.models import MeteredModel

TRIES = 3
QUOTED_TOKENS = 25


class _BadAttempt(Exception):
    """Why a try will not do. With a `remark` for the model, the same subject is tried again."""

    def __init__(self, reason: str, remark: str = "") -> None:
        super().__init__(reason)
        self.remark = remark


@dataclass(frozen=True, slots=True, kw_only=True)
class PostWriter:
    model_of: Callable[[Character], MeteredModel]
    screen: Screen
    conduct: str
    zone: tzinfo
    images: ReplyImages
    knowledge: CurrentKnowledge
    vectors: Vectorizer
    cast: Cast
    clock: Clock
    actions: PostActions | None = None

    async def write(self, request: PostRequest) -> WrittenPost:
        """Raises `NoUsablePost`, `LookUpFailed`, `ModelError` or `CapReached`."""
        character, model = request.character, self.model_of(request.character)
        subjects = SubjectChooser(self.knowledge, self.vectors, self.clock)
        request = replace(request, as_meme=request.as_meme and draws_memes(character))
        charge = Charge(Purpose.POST, character.id, request.community, platform=request.platform)
        strategy = strategy_for(model)
        calls = PostCalls(model, charge, sampling_for(character, strategy))
        tried: list[PostSubject] = []
        reasons, remark, keeps_subject = [], "", False
        for attempt in range(TRIES):
            if not keeps_subject:
                tried.append(await subjects.next_for(request, tried))
            subject = tried[-1]
            facts = await self._facts(request, subject, strategy)
            prompt = prompt_for(
                request,
                subject,
                strategy,
                attempt=attempt,
                remark=remark,
                conduct=self.conduct,
                now=self.clock.now().astimezone(self.zone),
                facts=facts.lines,
            )
            try:
                completion = await facts.written(prompt, calls)
                words, earlier = await self._post(completion, request, subject, facts, remark)
                return WrittenPost(words, earlier, calls.tokens)
            except _BadAttempt as bad:
                reasons.append(str(bad))
                remark, keeps_subject = bad.remark or remark, bool(bad.remark)
            except PromptRefused:
                reasons.append("the model refused the subject")
                keeps_subject = False
        raise NoUsablePost(f"{TRIES} tries gave no post: {'; '.join(dict.fromkeys(reasons))}.")

    async def _facts(
        self, request: PostRequest, subject: PostSubject, strategy: Strategy
    ) -> PostFacts:
        if self.actions is None:
            return PostFacts()
        return await self.actions.for_post(
            request.character, request.id, request.to, subject.topic, strategy, dry=request.is_dry
        )

    async def _post(
        self,
        completion: Completion,
        request: PostRequest,
        subject: PostSubject,
        facts: PostFacts,
        remark: str,
    ) -> tuple[ReplyContent, EarlierPost]:
        character = request.character
        if completion.truncated:
            raise _BadAttempt(
                "the model ran past its token cap (reply_tokens, or the character's maxTokens)",
                "Keep it very short: one or two sentences.",
            )
        others = [each.name for each in self.cast.values() if each.id != character.id]
        text = facts.checked(clean_reply(completion, character.name, others), subject.topic)
        read = [subject.passage.text] if subject.passage else []
        today = f"{self.clock.now().astimezone(self.zone):%d %Y}"
        if facts.has_invented(text, (*read, subject.topic, character.instructions, today)):
            raise _BadAttempt(
                "it had a figure that nothing gave it",
                "Use no price or other figure but those that you were given, exactly as they are.",
            )
        draft = _drafted(text, request.as_meme)
        draft = await self._screened(draft, request, [*read, *facts.given])
        said = " ".join(draft.text.split()) or caption_as_read(draft.caption)
        strategy = strategy_for(self.model_of(character))
        if repeats_its_prompt(said, character, subject, strategy, (self.conduct, remark)):
            raise _BadAttempt("it repeated its instructions")
        similarity = await self._if_new(said, request, is_a_report=facts.is_reported_in(said))
        words = await self.images.shown(draft, character, request.stance.face)
        if draft.caption and not words.picture:
            words = ReplyContent(_fitted(words.text, request))
        source = subject.passage.key if subject.passage else ""
        return words, EarlierPost(
            said, subject.topic, source, similarity.vector, similarity.embedder
        )

    async def _screened(
        self, draft: ImageDraft, request: PostRequest, read: Sequence[str]
    ) -> ImageDraft:
        character = request.character
        screen = partial(
            self.screen.passed,
            supplied=(*character.texts, *request.about, *read),
            banned=character.banned_phrases,
            speaker=character.id,
        )
        draft, withheld = await draft.screened(screen)
        if UNCHECKED in withheld:
            raise NoUsablePost("Moderation could not check the post. The log has the cause.")
        if not (draft.text.strip() or caption_as_read(draft.caption)):
            kinds = ", ".join(withheld)
            raise _BadAttempt(f"it had {kinds}" if kinds else "the model wrote nothing usable")
        return ImageDraft(_fitted(draft.text, request)) if draft.text else draft

    async def _if_new(
        self, text: str, request: PostRequest, *, is_a_report: bool
    ) -> PostSimilarity:
        """A report of a fresh figure may well read like yesterday's."""
        character = request.character
        similarity = await PostSimilarity.of(text, character, self.vectors)
        for what, posts in (
            ("an earlier post", () if is_a_report else request.earlier),
            ("another character's post", request.rivals),
            ("one of its examples", _as_posts(character)),
        ):
            if twin := await asyncio.to_thread(similarity.twin_among, posts):
                raise _BadAttempt(
                    f"it was too like {what}, {quoted_within(twin.text, QUOTED_TOKENS)}"
                )
        return similarity


def _as_posts(character: Character) -> list[EarlierPost]:
    return [EarlierPost(text) for text in examples_of(character)]


def _drafted(reply: str, as_meme: bool) -> ImageDraft:
    """Either a text or a caption, whichever was ordered."""
    draft = taken_apart(reply)
    if not as_meme:
        return ImageDraft(draft.text or caption_as_read(draft.caption))
    caption = draft.caption or draft.text
    if len(caption) > LONGEST_CAPTION:
        raise _too_long(TooLong(len(caption), LONGEST_CAPTION))
    return ImageDraft("", caption if "|" in caption else in_two(caption))


def _fitted(text: str, request: PostRequest) -> str:
    try:
        fitted = request.fit(text)
    except TooLong as error:
        raise _too_long(error) from None
    if not fitted.strip():
        raise _BadAttempt("it had nothing that may be said there")
    return fitted


def _too_long(error: TooLong) -> _BadAttempt:
    return _BadAttempt(
        f"it was too long ({error.length} characters, and the limit is {error.limit})",
        f"Keep it short, well under {error.limit} characters.",
    )
