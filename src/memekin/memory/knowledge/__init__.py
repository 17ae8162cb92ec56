"""What characters know from their owner: sentences, files, folders and feeds."""

from memekin.memory.knowledge.current import CurrentKnowledge
from memekin.memory.knowledge.documents import Passage
from memekin.memory.knowledge.knowledge import Knowledge

__all__ = ["CurrentKnowledge", "Knowledge", "Passage"]
