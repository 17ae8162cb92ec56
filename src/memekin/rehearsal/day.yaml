# What a small community says in a day, from 07:00. Each scene starts at its time.
# A letter is a member. {name} is one character throughout a scene, {topic} one of its topics, and
# {other} another character. A line that starts with > replies to what a character said last.
"07:40":
  - a: morning
  - b: gm
  - a: slept terribly, the neighbours were moving furniture at 2am
  - b: who moves furniture at 2am
  - a: people with something to hide
  - c: lol
  - c: good morning {name}
  - b: I need a bucket of coffee before I talk to anyone
  - a: same
"08:35":
  - d: train is stuck outside the station again
  - b: which line?
  - d: the slow one
  - b: that does not narrow it down
  - e: I cycled and beat the bus by ten minutes
  - d: nobody asked
  - e: haha
  - d: ok we are moving
"09:50":
  - c: four meetings today and the first one is about the other three
  - a: that could have been an email
  - c: it WAS an email. now it is also a meeting
  - e: I muted mine and started the laundry
  - b: living the dream
  - c: "{name}, how do I survive a two hour meeting?"
  - c: "> and what if they ask me a question?"
  - a: just say you will circle back
  - e: works every time
"11:10":
  - e: does anyone have a spare usb-c charger I can borrow on thursday
  - d: I have two
  - e: legend
  - d: one of them only works at an angle
  - e: I will take the other one
  - b: has anyone seen the new trailer
  - a: no spoilers
  - b: it is a trailer
  - a: I said what I said
"12:30":
  - a: what is everyone having for lunch
  - b: leftover curry
  - d: a sad sandwich at my desk
  - c: crisps and regret
  - e: made soup from scratch
  - d: show off
  - a: my cat Biscuit just stole a whole slice of ham, {name}
  - b: good for Biscuit
  - d: cat tax please
  - a: later, she is hiding
"13:45":
  - d: I got the flat!! They just called, I am so happy
  - a: yesss
  - c: congrats!
  - e: housewarming when
  - d: when I own a chair
  - b: I have a chair you can have
  - d: what is wrong with it
  - b: nothing that you would notice sitting still
"14:50":
  - b: I keep reading about {topic} instead of working
  - c: relatable
  - b: it is research
  - e: sure it is
  - b: "{name}, what do you think about {topic}?"
  - e: "> that explains a lot"
  - c: anyway does anyone know how to make a spreadsheet stop turning numbers into dates
  - a: put an apostrophe in front
  - c: oh my god thank you
"16:05":
  - e: "{name}, I have a job interview tomorrow morning"
  - a: you will be great
  - d: wear the blue shirt
  - e: it is a phone call
  - d: wear it anyway
  - c: is it just me or is the wifi awful today
  - b: just you
  - c: cool cool
"17:30":
  - c: done for the day
  - a: lucky
  - b: I have been fixing the same bug since lunch and it was a typo
  - d: it is always a typo
  - b: I spelled length wrong
  - e: we have all been there
  - b: "{name}, be honest, what do you make of {other}?"
  - a: oh here we go
  - d: drama
"18:45":
  - d: going for a walk before it gets dark
  - a: take an umbrella
  - d: it is not going to rain
  - c: what should I cook, I have eggs and half an onion
  - e: omelette
  - c: revolutionary
  - d: it rained
  - a: wow who could have known
"20:10":
  - b: anyone up for a game tonight
  - e: in twenty
  - c: I am in
  - a: cannot, finishing my book
  - b: is it good
  - a: it was, until they killed the only character I liked
  - a: "{name}, do you remember what my cat is called?"
  - e: ok I am on
  - b: sending invites
"21:40":
  - c: I feel a bit lonely tonight honestly, everyone at home is away
  - a: we are here
  - e: come and lose a few rounds with us
  - c: ok that helps
  - b: we lost six in a row
  - e: a personal best
  - c: "{name}, say something nice"
  - c: "> thanks"
"23:15":
  - e: do you ever wonder why we spend a third of our lives asleep
  - d: go to bed
  - e: I am just asking
  - a: "{name}, tell me a bedtime story in one sentence"
  - d: night all
  - b: gn
  - e: night
