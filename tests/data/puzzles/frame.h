! What these test stories share. Each puzzle is worth a different power of two, paid once.

Serial "260101";
Constant Story "SKILL";
Constant Headline "^A test^";

Include "Parser";
Include "VerbLib";

Global earned;

[ Award points;
    if ((earned & points) == 0) { earned = earned | points; score = score + points; }
];

Class Room has light;
