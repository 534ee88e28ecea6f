"""The server's settings. Each is a `RETINASEG_*` variable, and a flag of `retinaseg serve`, but for the key."""

import re
from typing import Annotated

from pydantic import DirectoryPath, Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from model_store.manifest import Precision

MIB = 1 << 20
ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d+)?")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RETINASEG_", env_ignore_empty=True, frozen=True, allow_inf_nan=False)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    device: str = "auto"
    workers: int | None = Field(None, ge=1)
    pixel_workers: int | None = Field(None, ge=0)
    threads: int | None = Field(None, ge=1)
    store: DirectoryPath | None = None
    vessel_model: str | None = None
    disc_cup_model: str | None = None
    precision: Precision = "auto"
    compare: bool = False
    api_key: SecretStr | None = None
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()
    max_batch: int = Field(8, ge=1)
    max_queue: int = Field(64, ge=1)
    max_mib_in_flight: int = Field(256, ge=1)
    max_megapixels_in_flight: int = Field(512, ge=1)
    max_megapixels_decoded: int | None = Field(None, ge=1)
    upload_timeout: float = Field(30, gt=0)
    request_timeout: float = Field(90, gt=0)
    worker_timeout: float = Field(30, gt=0)

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _as_browsers_send_them(cls, given: str | tuple[str, ...]) -> tuple[str, ...]:
        """A browser sends its origin in lower case, with no slash at the end and no default port."""
        entries = given.split(",") if isinstance(given, str) else given
        origins = []
        for entry in filter(str.strip, entries):
            origin = entry.strip().lower().removesuffix("/")
            if not ORIGIN.fullmatch(origin):
                raise ValueError(f"{entry.strip()!r} is no origin. Name each one in full, as https://app.example.org")
            default_port = ":443" if origin.startswith("https:") else ":80"
            origins.append(origin.removesuffix(default_port))
        return tuple(origins)
