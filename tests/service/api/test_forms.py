"""One photograph, one answer, however it was saved."""

import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid

from tests.support.dicom import PATIENT, dicom
from tests.support.pictures import DISC, black_png, dice, fundus, jpeg, mask_of, saved
from tests.support.serving import assert_problem

pytestmark = pytest.mark.slow

RGB, GREEN, IMAGE = fundus(), fundus()[..., 1], Image.fromarray(fundus())
LIT = RGB.max(2) > 15


def turned():
    exif = Image.Exif()
    exif[274] = 6
    return saved(np.rot90(RGB), "JPEG", quality=95, exif=exif)


def deep(picture, factor, kind):
    return cv2.imencode(kind, (picture[..., ::-1] if picture.ndim == 3 else picture).astype(np.uint16) * factor)[
        1
    ].tobytes()


def on(border):
    return np.where(LIT[..., None], RGB, border).astype(np.uint8)


def lettered():
    picture = RGB.copy()
    for text, place in (("OS 45 deg", (4, 22)), ("2020-01-01", (4, 630)), ("ID 0042", (540, 630))):
        cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255), 2)
    return cv2.rectangle(picture, (530, 70), (575, 115), (150, 60, 30), -1)


FORMS = {
    **{kind: lambda kind=kind: saved(RGB, kind) for kind in ("TIFF", "BMP", "PPM", "GIF", "JPEG2000")},
    "WebP": lambda: saved(RGB, "WEBP", quality=95),
    "progressive JPEG": lambda: saved(RGB, "JPEG", quality=90, progressive=True),
    "CMYK JPEG": lambda: saved(IMAGE.convert("CMYK"), "JPEG", quality=95),
    "JPEG with a preview": lambda: saved(RGB, "MPO", quality=95, save_all=True, append_images=[IMAGE.reduce(4)]),
    "LZW TIFF with a preview": lambda: saved(
        RGB, "TIFF", compression="tiff_lzw", save_all=True, append_images=[IMAGE.reduce(4)]
    ),
    "EXIF rotation": turned,
    "alpha": lambda: saved(np.dstack([on(200), LIT * np.uint8(255)])),
    "palette": lambda: saved(IMAGE.quantize(256)),
    "red-free": lambda: saved(GREEN),
    "luminance": lambda: saved(IMAGE.convert("L"), "JPEG", quality=95),
    "16-bit grey": lambda: deep(GREEN, 257, ".png"),
    "12 of 16 bits, grey": lambda: deep(GREEN, 16, ".tif"),
    "12 of 16 bits, colour": lambda: deep(RGB, 16, ".png"),
    "float": lambda: saved(GREEN.astype(np.float32) / 255, "TIFF"),
    "dark": lambda: saved(RGB // 4),
    "white border": lambda: saved(on(255), "JPEG", quality=95),
    "grey border": lambda: saved(on(90)),
    "lettering and a notch": lambda: saved(lettered()),
    "DICOM": lambda: dicom(RGB),
    "DICOM secondary capture": lambda: dicom(
        RGB, "RGB", uid.ImplicitVRLittleEndian, SOPClassUID=uid.SecondaryCaptureImageStorage
    ),
    "DICOM YBR": lambda: dicom(RGB, "YBR_FULL"),
    "DICOM JPEG baseline": lambda: dicom(RGB, "YBR_FULL_422", uid.JPEGBaseline8Bit),
    "DICOM JPEG lossless": lambda: dicom(RGB, "RGB", uid.JPEGLosslessSV1),
    "DICOM JPEG lossless YBR": lambda: dicom(RGB, "YBR_FULL", uid.JPEGLosslessSV1),
    "DICOM JPEG 2000": lambda: dicom(RGB, "RGB", uid.JPEG2000Lossless),
    "DICOM MONOCHROME1": lambda: dicom(4095 - GREEN.astype(np.uint16) * 16, "MONOCHROME1", bits=12),
    "DICOM MONOCHROME2": lambda: dicom(GREEN, "MONOCHROME2"),
}
X, Y, _ = DISC
CROPS = {
    "cut at top and bottom": np.s_[90:-90, :],
    "no border": np.s_[180:430, 40:560],
    "tight on the disc": np.s_[Y - 80 : Y + 80, X - 80 : X + 80],
}


def masks(client, content):
    vessel, disc = (client.post(f"/segment/{task}", content=content) for task in ("vessel", "disc-cup"))
    assert vessel.is_success, (vessel.text[:300], disc.text[:300])
    assert disc.is_success, (vessel.text[:300], disc.text[:300])
    return np.stack([mask_of(vessel.json()["mask"]), mask_of(disc.json()["disc_mask"])])


def assert_alike(found, expected):
    assert dice(found[0], expected[0]) > 0.85
    assert dice(found[1], expected[1]) > 0.92


@pytest.fixture(scope="module")
def clean(client):
    return masks(client, saved(RGB))


@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_the_clean_files_masks(client, clean, form):
    assert_alike(masks(client, FORMS[form]()), clean)


@pytest.mark.parametrize("crop", CROPS)
def test_a_crop_gives_the_cropped_masks(client, clean, crop):
    assert_alike(masks(client, saved(RGB[CROPS[crop]])), clean[:, *CROPS[crop]])


@pytest.mark.parametrize("colour", [0, 255])
def test_a_wide_margin_gives_the_padded_masks(client, clean, colour):
    margins = (300, 200), (700, 500)
    found = masks(client, saved(np.pad(RGB, (*margins, (0, 0)), constant_values=colour)))
    assert_alike(found, np.pad(clean, ((0, 0), *margins)))


def test_dicom_tells_the_eye_and_pixel_size_and_nothing_of_the_patient(server):
    content = dicom(RGB, ImageLaterality="R", PixelSpacing=[0.018, 0.018])
    response = server.client.post("/segment/disc-cup", content=content)
    reply, damaged = response.json(), server.client.post("/segment/disc-cup", content=content[:700])
    assert (reply["eye"], reply["eye_source"], reply["pixel_size_um"]) == ("right", "dicom", 18)
    assert reply["rim"]["inferior"]["um"] == pytest.approx(18 * reply["rim"]["inferior"]["px"])
    assert PATIENT[:6] not in response.text + damaged.text + str(server.log())


def document():
    page = np.full((800, 600, 3), 250, np.uint8)
    for line in range(25):
        cv2.putText(page, "Dear colleague, thank you for the referral", (40, 40 + 29 * line), 0, 0.7, (0, 0, 0))
    return page


EVERYDAY = "astronaut", "chelsea", "coffee", "rocket", "camera", "coins", "brick"
NO_FUNDUS = {
    **{f"flat {colour}": np.full((300, 400, 3), colour, np.uint8) for colour in (0, 128, 255, (200, 90, 40))},
    **{
        name: getattr(skimage.data, name)()
        for name in (*EVERYDAY, "page", "colorwheel", "immunohistochemistry", "cell", "hubble_deep_field", "moon")
    },
    "noise": np.random.default_rng(0).integers(256, size=(300, 300, 3), dtype=np.uint8),
    "document": document(),
    "head scan": (skimage.data.shepp_logan_phantom() * 255).astype(np.uint8),
    "a strip": np.full((64, 16_000), 99, np.uint8),
}


@pytest.mark.parametrize("name", NO_FUNDUS)
def test_what_is_no_fundus_is_refused(client, name):
    for task in ("vessel", "disc-cup"):
        assert_problem(client.post(f"/segment/{task}", content=saved(NO_FUNDUS[name])), 422, "not_a_fundus")


@pytest.mark.parametrize("name", ["flat 0", "coffee", "a strip"])
@pytest.mark.parametrize("query", ["measure=true&preview=true", "format=overlay"])
def test_force_segments_with_a_warning(client, name, query):
    response = client.post(f"/segment/vessel?force=true&{query}", content=saved(NO_FUNDUS[name]))
    assert response.is_success
    assert "not_a_fundus" in response.headers["x-warnings"]


@pytest.mark.parametrize(
    ("content", "status", "code", "said"),
    [
        (b"%PDF-1.4 a report" * 20, 415, "unsupported_format", "JPEG"),
        (jpeg()[:20_000], 400, "corrupt_image", "cut short"),
        (b"\x89PNG\r\n\x1a\n" + bytes(99), 400, "corrupt_image", "damaged"),
        (saved(RGB[:63]), 422, "image_too_small", "64"),
        (black_png(16_001, 64), 413, "image_too_large", "at most 16,000"),
        (black_png(8001, 8000), 413, "image_too_large", "64 megapixels"),
        (black_png(20_000, 20_000)[:200], 413, "image_too_large", "64 megapixels"),
        (dicom(GREEN, "MONOCHROME2", Rows=60_000, Columns=60_000), 413, "image_too_large", "64 megapixels"),
        (
            dicom(GREEN, "MONOCHROME2", SOPClassUID=uid.OphthalmicTomographyImageStorage, Modality="OPT"),
            415,
            "unsupported_format",
            "OCT",
        ),
        (dicom(np.stack([GREEN] * 2), "MONOCHROME2"), 415, "unsupported_format", "several frames"),
        (saved(RGB, "TIFF", save_all=True, append_images=[IMAGE]), 415, "unsupported_format", "several frames"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_their_cause(client, content, status, code, said):
    response = client.post("/segment/vessel", content=content)
    assert_problem(response, status, code)
    assert said in response.json()["detail"]


def test_without_its_disc_a_fundus_still_has_vessels(client, clean):
    content = saved(RGB[:, 220:])
    assert_problem(client.post("/segment/disc-cup", content=content), 422, "disc_not_found")
    reply = client.post("/segment/vessel?measure=true", content=content).json()
    assert dice(mask_of(reply["mask"]), clean[0][:, 220:]) > 0.85
    assert reply["measurements"]["crae"] is None
    assert "disc_not_found" in str(reply["warnings"])


@pytest.mark.parametrize(
    ("picture", "code"),
    [
        (RGB[:, X - 30 :], "disc_at_edge"),
        (np.asarray(IMAGE.reduce(3)), "low_resolution"),
        (RGB // 12, "underexposed"),
        (cv2.convertScaleAbs(RGB, alpha=2.6), "overexposed"),
        (cv2.GaussianBlur(RGB, (0, 0), 4), "blurred"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_warnings(client, picture, code):
    reply = client.post("/segment/disc-cup", content=saved(picture)).json()
    assert code in [warning["code"] for warning in reply.get("warnings", [])], reply.get("code")


@pytest.mark.parametrize("form", ["progressive JPEG", "palette", "DICOM JPEG baseline", "DICOM JPEG 2000"])
def test_damaged_files_never_give_a_500(client, form):
    content = FORMS[form]()

    @given(st.integers(1, 2 * len(content)), st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), max_size=3))
    def post(length, flips):
        damaged = bytearray(content[:length])
        for place, value in flips:
            damaged[place : place + 1] = [value]
        assert client.post("/segment/disc-cup", content=bytes(damaged)).status_code in (200, 400, 413, 415, 422)

    post()


def test_a_lossless_stream_with_a_blank_header_is_only_corrupt(client):
    content = FORMS["DICOM JPEG lossless"]()
    start = content.index(b"\xff\xd8\xff")
    damaged = content[: start + 2] + bytes(60) + content[start + 62 :]
    assert_problem(client.post("/segment/vessel", content=damaged), 400, "corrupt_image")
