"""Readers that turn a file of any supported format into a `RawTable`.

To add a format, write one module here and register it:

- A table format, in which one file holds many rows, implements `registry.TableFormat` and is listed in
  `registry.TABLE_FORMATS`.
- A document format, in which one file is one note, has a function from bytes to text and is listed in
  `documents.DOCUMENT_FORMATS`. Zip files, directories and attachments can then contain it.
- A record format, whose notes name their patient and can replace one another, yields `ClinicalRecord` objects and is
  dispatched by `record_files`.
"""
