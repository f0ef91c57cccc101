"""The rules that decide which time, days and recordings count."""

from pydantic import BaseModel, ConfigDict, Field


class WearRules(BaseModel):
    """When the device counts as worn, and how much wear a measure needs."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    min_wear_hours: float = Field(
        default=10.0, gt=0, le=24, description="Hours of wear that make a day valid."
    )
    min_valid_days: int = Field(
        default=3,
        ge=1,
        le=365,
        description="Valid days (for sleep, valid nights) below which a measure is missing.",
    )
    gap_is_still: bool = Field(
        default=True,
        description="Count a gap between worn rows as lying still, which stops the device's log.",
    )
    max_gap_minutes: float = Field(
        default=120.0,
        ge=0,
        le=1440,
        description="The longest gap that counts as lying still. A longer one is not wear.",
    )


DEFAULT_RULES = WearRules()
