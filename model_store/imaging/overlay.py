"""Masks drawn over the photograph, in Okabe and Ito's colours, which colour-blind people can tell apart."""

import cv2
import numpy as np

Colour = tuple[int, int, int]
VESSEL: Colour = (86, 180, 233)
ARTERY: Colour = (240, 228, 66)
VEIN: Colour = (0, 114, 178)
DISC: Colour = (255, 255, 255)
CUP: Colour = (0, 158, 115)


def fill(picture: np.ndarray, mask: np.ndarray, colour: Colour) -> None:
    picture.reshape(-1, 3)[np.flatnonzero(mask)] = colour


def outline(picture: np.ndarray, mask: np.ndarray, colour: Colour, thickness: int) -> None:
    """Draws the mask's outline with a dark edge, since the disc itself is bright."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    for ink, width in (((0, 0, 0), thickness + 2), (colour, thickness)):
        cv2.drawContours(picture, contours, -1, ink, width, cv2.LINE_AA)


def vessel_overlay(pixels: np.ndarray, vessel: np.ndarray, artery: np.ndarray | None) -> np.ndarray:
    picture = pixels.copy()
    fill(picture, vessel, VESSEL if artery is None else VEIN)
    if artery is not None:
        fill(picture, vessel & artery, ARTERY)
    return picture


def disc_cup_overlay(pixels: np.ndarray, disc: np.ndarray, cup: np.ndarray) -> np.ndarray:
    picture = pixels.copy()
    thickness = max(2, round(min(disc.shape) / 450))  # a line of 1 pixel would be lost in its dark edge
    outline(picture, disc, DISC, thickness)
    outline(picture, cup, CUP, thickness)
    return picture
