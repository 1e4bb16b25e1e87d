"""Words that captions use beyond the vocabulary. Each is judged by its rank among its own list."""

from .vocabulary import VOCABULARY, names, prompt

THINGS = names("""monkey, gorilla, tiger, lion, leopard, panda, wolf, goat, pig, donkey, llama,
    camel, kangaroo, antelope, hamster, rat, ferret, lizard, snake, turtle, frog, spider, insect,
    butterfly, fish, shark, dolphin, whale, crab, dinosaur, monster, robot, doll, puppet,
    helicopter, jet, rocket, parachute, balloon, tractor, tank, trailer, carriage, wagon, cart,
    sled, crane, engine, tire, steering wheel, ramp, trampoline, swing, slide, rope, net, goal,
    hoop, hurdle, barbell, treadmill, bat, paddle, stick, cane, crutch, flag, banner, poster,
    billboard, guitar, piano, violin, drum, flute, trumpet, saxophone, microphone, speaker,
    headphones, camera, computer, tablet, controller, printer, radio, machine, tool, hammer, drill,
    saw, screwdriver, shovel, broom, mop, vacuum, hose, pipe, wire, chain, leash, brush, comb,
    makeup, lipstick, razor, cigarette, candle, paper, newspaper, magazine, map, card, money, coin,
    photograph, painting, drawing, canvas, whiteboard, pencil, origami, puzzle, lego, gift, ribbon,
    bag, crate, cage, container, tray, dish, pan, pot, wok, skillet, kettle, blender, mixer, grill,
    spatula, chopsticks, cutting board, lid, glass, napkin, counter, cabinet, drawer, dresser,
    closet, bookshelf, fireplace, fan, carpet, mat, blanket, mattress, crib, high chair, podium,
    bathtub, shower, faucet, urinal, washing machine, tent, hammock, flower, leaf, branch, log,
    rock, sand, dirt, mud, hay, ice, rain, smoke, cloud, moon, wave, puddle, food, meat, steak,
    bacon, sausage, shrimp, egg, cheese, butter, bread, toast, dough, flour, rice, pasta, noodle,
    soup, sauce, salad, vegetable, onion, garlic, potato, tomato, cucumber, pepper, lettuce,
    mushroom, corn, bean, lemon, strawberry, grape, watermelon, pineapple, cookie, pie, pancake,
    pastry, cupcake, dessert, chocolate, candy, ice cream, fries, milk, coffee, tea, juice, beer,
    wine, oil, shirt, suit, dress, skirt, coat, sweater, uniform, costume, bikini, wetsuit, apron,
    scarf, glove, helmet, mask, sunglasses, beard, lanyard, cartoon, video game""")
PLACES = names("""room, kitchen, bathroom, bedroom, living room, dining room, office, classroom,
    hallway, garage, workshop, laboratory, hospital, library, museum, church, store, market, mall,
    restaurant, bar, cafe, bakery, hotel, salon, studio, stage, concert, party, wedding, parade,
    meeting, gym, stadium, arena, court, field, track, rink, pool, playground, park, garden, yard,
    porch, patio, balcony, roof, driveway, street, road, highway, sidewalk, path, trail, alley,
    intersection, parking lot, bridge, tunnel, staircase, escalator, station, platform, subway,
    bus stop, airport, runway, harbor, dock, city, house, tower, castle, factory, barn, farm,
    pasture, zoo, aquarium, forest, jungle, desert, hill, mountain, cliff, cave, slope, beach,
    ocean, lake, river, pond, waterfall, fountain, island""")
# The places that one is on, and not in.
WAYS = names("""street, road, highway, sidewalk, path, trail, track, bridge, staircase, escalator,
    platform, runway, driveway, dock, hill, mountain, slope, beach, river""")
SPORTS = names("""soccer, football, basketball, baseball, volleyball, tennis, badminton, ping pong,
    hockey, golf, cricket, rugby, bowling, gymnastics, athletics, karate, yoga, chess""")
ACTIONS = names("""standing, sitting, lying, kneeling, bending, leaning, crawling, walking, running,
    jumping, falling, climbing, dancing, exercising, stretching, swimming, diving, surfing, skiing,
    snowboarding, skating, skateboarding, riding, driving, flying, rowing, fishing, hiking,
    wrestling, boxing, kicking, throwing, catching, swinging, lifting, pushing, pulling, carrying,
    talking, singing, laughing, smiling, crying, shouting, waving, pointing, clapping, kissing,
    hugging, sleeping, eating, drinking, smoking, cooking, baking, cutting, peeling, stirring,
    pouring, washing, cleaning, brushing, folding, sewing, painting, drawing, writing, reading,
    typing, shopping, repairing, digging, feeding, petting, shaving""")


# Words that may each be said of much the same sight.
ALIKE = (
    names("road, street, highway, empty road, asphalt, intersection, crosswalk"),
    names("sidewalk, path, trail, pavement"),
    names("room, living room, bedroom, dining room, empty room"),
    names("hill, mountain, slope, snow"),
    names("field, grass, pasture"),
    names("water, ocean, lake, river, pond, wave"),
    names("stairs, staircase"),
    names("station, platform, subway"),
    names("store, market, mall"),
    names("pan, pot, wok, skillet"),
    names("soccer, football, rugby"),
    names("talking, singing, shouting"),
)
NOUNS = (*VOCABULARY, *THINGS, *PLACES, *SPORTS)
# The text that stands for each.
NOUN_PROMPTS = {noun: prompt(noun) for noun in NOUNS}
ACTION_PROMPTS = {action: f"a photo of someone {action}." for action in ACTIONS}


def alike(word: str) -> tuple[str, ...]:
    return next((words for words in ALIKE if word in words), (word,))


def known_texts() -> list[str]:
    """Those whose vectors an export stores."""
    return [*NOUN_PROMPTS.values(), *ACTION_PROMPTS.values()]
