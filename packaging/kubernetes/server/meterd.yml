# Any of meterd's settings. The StatefulSet's arguments win over this file, and so does the image's ingestion address.
log.level: info
