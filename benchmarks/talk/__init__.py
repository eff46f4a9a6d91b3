"""The voice-conversion results of Srivastava 2020, rebuilt with our methods."""

BASELINES = ("mcadams", "voicemask", "vtln", "dsr", "xvector")
