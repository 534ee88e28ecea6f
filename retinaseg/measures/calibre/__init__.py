"""The calibre of the large vessels: `profiles` measures each width, and `knudtson` combines them into CRAE and CRVE."""
