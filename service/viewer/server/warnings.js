// Puts the server's warnings in a grader's words.

import { whichPhotograph } from "./problems.js";

export const OLDER_MEASURES = {
  code: "older_measures",
  message: "An earlier release made these vessel measures with another ruler, so they can't be compared with newer "
    + "ones. Segment the photograph again to renew them.",
};

// The server's own messages for these codes tell a program which parameter to set, or deny numbers that a grader gets.
const GRADERS_MESSAGES = {
  eye_unknown: "It is not known which eye this is, so nasal and temporal are unknown. Choose the eye under Settings.",
  axial_length_unused: "The axial length only corrects micrometres and millimetres. Enter the pixel size as well.",
  no_cup_style: "This model learnt no single cup style, so the style that you chose was not applied.",
  swapped_colours: "The retina is blue, so the file's red and blue may be swapped. Export the photograph again.",
  several_discs: "The picture seems to hold two discs, and only one is measured. Add each eye as a file of its own.",
  not_a_photograph: "The networks give this kind of picture no cup-to-disc ratio, no arteries and veins, and no disc "
    + "to measure from. Use a colour photograph for those.",
  unfamiliar_picture: "The picture is unlike those that the networks were checked on, so its numbers can't be trusted. "
    + "Use an ordinary fundus photograph, or check the masks and choose “Show doubtful numbers too”.",
};

export function messageOf({ code, message }) {
  if (code in GRADERS_MESSAGES) return whichPhotograph(message) + GRADERS_MESSAGES[code];
  return message.replace("by the caller", "by your setting");
}
