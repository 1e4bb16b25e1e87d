"""Google's YAMNet (Plakal and Ellis), from its TFLite file to a served graph."""
