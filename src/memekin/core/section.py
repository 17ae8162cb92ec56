"""What every section of `memekin.yaml` has in common."""

from pydantic import BaseModel, ConfigDict

ON = ("true", "yes", "on")
OFF = ("false", "no", "off", "0")


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )
