"""Codes and messages in the words of someone who runs a cohort."""

WORDS = {
    "not_a_fundus": "Doesn't look like a fundus",
    "poor_quality": "Too poor for its numbers to be trusted",
    "low_resolution": "Very low resolution",
    "underexposed": "Very dark",
    "overexposed": "Burnt out or under glare",
    "blurred": "Blurred or hazy",
    "swapped_colours": "Red and blue may be swapped",
    "red_free": "No colour",
    "several_discs": "Two discs in one picture",
    "disc_not_found": "No disc was found",
    "disc_at_edge": "The disc touches the picture's edge",
    "disc_uncertain": "The disc's outline is unsure",
    "no_cup": "No cup was found",
    "eye_unknown": "Right or left eye could not be told",
    "eye_conflict": "The stated eye is contradicted",
    "implausible_pixel_size": "The pixel size is implausible",
    "unequal_pixel_spacing": "The pixels aren't square",
    "too_few_vessels": "Too few vessels for a measure",
    "too_few_arteries": "Too few arteries for a measure",
    "too_few_veins": "Too few veins for a measure",
    "no_artery_output": "The model doesn't tell arteries from veins",
    "no_cdr_interval": "The model gives no interval for the CDR",
    "no_cup_style": "The model has no cup styles",
    "not_in_manifest": "Not in the manifest",
    "similar_subject": "Another subject is spelt nearly alike",
    "similar_visit": "Another visit is spelt nearly alike",
    "repeated_eye": "Several photographs of one eye at a visit",
    "missing_file": "In the manifest, but not found",
    "corrupt_image": "The file is damaged",
    "unreadable_file": "The file can't be read",
    "missing_dicom_tag": "A DICOM tag is missing",
    "worker_failed": "Its worker failed",
    "rejected": "A photograph is rejected",
    "doubtful_eye": "A photograph may not be of that eye",
    "different_scale": "The photographs differ in size or pixel size",
    "different_field": "The photographs are centred differently",
    "older_measures": "Measured by an earlier release",
}


def in_words(code: str) -> str:
    return WORDS.get(code) or code.replace("_", " ").capitalize()


def for_the_command(detail: str) -> str:
    """An error's advice is written for the API, and stands so in old journals and in a server's replies."""
    return detail.replace("send it with force=true", "run the command with --force")
