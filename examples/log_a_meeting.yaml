# Writes each turn of a meeting into Home Assistant's activity log. Paste it into the YAML editor for an automation,
# put in your node's name and who sits where, and switch the automation on for the meeting.
alias: Log a meeting
mode: queued
triggers:
  - trigger: mqtt
    topic: tetraloc/living-room/turns
    qos: 1
variables:
  people:  # by seat, as the live view numbers them
    "1": Anna
    "2": Ben
  turn: "{{ trigger.payload_json }}"
conditions:
  - "{{ turn.duration_s >= 1 }}"
actions:
  - action: logbook.log
    data:
      name: "{{ people.get(turn.seat | string, 'Seat %s' % turn.seat if turn.seat else 'Someone') }}"
      message: "spoke for {{ turn.duration_s | round(1) }} s"
