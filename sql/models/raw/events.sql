-- One row per event. A query that needs one of an event's links reads _events alone, which is
-- quicker.
--
-- reads: _events, _plain_events
CREATE VIEW raw.events AS
FROM _events
UNION ALL BY NAME
FROM _plain_events;
